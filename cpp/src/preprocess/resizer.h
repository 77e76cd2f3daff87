#pragma once

#include <array>

#include "edgert/recipe.h"
#include "preprocess/color.h"
#include "preprocess/placement.h"
#include "preprocess/sampler.h"
#include "preprocess/tables.h"
#include "preprocess/taps.h"

namespace edgert::preprocess {

// Pillow's bicubic clips between its two passes, so their order shows beside hard edges. True if
// Pillow 13 would first go down the frame's stored columns.
bool pillow_goes_down_first(const Frame& frame, const Region& region, const Placement& placement);

// Resizes a whole frame or an upright region with a separable filter. It always walks along the
// frame's stored rows, whatever the frame's rotation.
class Resizer final : public Sampler {
 public:
  // `outside` is what taps beyond the frame read. Reuses this object's memory.
  void plan(const Recipe& recipe, const Frame& frame, const Region& region, Border outside,
            const Placement& placement, const Kernels& kernels);

  bool sideways() const override { return sideways_; }
  void begin(Scratch& scratch) const override;
  void sample_row(const Frame& frame, int row, const Sink& out, const PadValues& pad,
                  Scratch& scratch) const override;

 private:
  enum class Order {
    kAtOnce,  // At most 2x2 taps, read straight from the frame.
    // Rows are summed as plain bytes, so the costly horizontal filter runs once per output row.
    kVerticalFirst,
    // Each source row is resized once and kept while output rows need it. Best when enlarging.
    kHorizontalFirst,
  };

  struct Part {
    Component component;
    Taps across;
    Taps down;
    RowTables tables;
    ColumnWeights column_weights;
    int begin = 0;  // The bytes of a source row that are read.
    int end = 0;
  };

  // The source rows that make one row of one component, and those that make the next.
  struct Rows {
    int first;
    int count;
    const float* weights;
    const std::int16_t* fixed_weights;
    int next;
    int next_count;
  };

  Order choose_order(Resize filter, bool down_first) const;
  bool build_band_tables();
  void build_tables(const Frame& frame);

  template <typename RowsOf>
  void sample_components(const Frame& frame, const RowsOf& rows_of, const Sink& out,
                         Scratch& scratch) const;
  void sample_pairs(const Frame& frame, const Part& part, const Rows& rows, const Sink& sink,
                    Scratch& scratch) const;
  static Ahead bytes_of_row(const Frame& frame, const Part& part, int row);
  static Ahead unread_rows(const Plane& plane, const Part& part, const Rows& rows);
  void sample_wide(const Frame& frame, const Part& part, const Rows& rows, const Sink& sink,
                   Scratch& scratch) const;
  // Each points scratch.float_rows at the source rows of `row`, resized horizontally.
  void gather_rows(const Frame& frame, int row, Scratch& scratch) const;
  void gather_rows_by_bands(const Frame& frame, int row, Scratch& scratch) const;
  void sample_band(const Frame& frame, int first, const Sink& out, Scratch& scratch) const;
  void sample_through_ring(const Frame& frame, int row, const Sink& out, Scratch& scratch) const;
  void fade_to_pad(int row, const Sink& out, const PadValues& pad) const;

  const Kernels* kernels_ = nullptr;
  std::array<Part, 3> parts_;
  ColorStage color_;
  Order order_ = Order::kAtOnce;
  Finish finish_ = Finish::kNothing;
  bool sideways_ = false;
  bool upward_ = false;  // Later rows read earlier source rows.
  bool deep_ = false;
  bool packed_ = false;    // Samples straddle bytes, so rows are always unpacked first.
  bool wide_ = false;      // Rows go through filter_row.
  bool banded_ = false;    // Or through filter_band, and each slot of the ring holds a band.
  int size_ = 0;           // Of a produced row.
  int words_ = 0;          // In a 16-bit source row, with room to read past its end.
  int covered_begin_ = 0;  // The pixels of a row that have no padding in them.
  int covered_end_ = 0;
};

}  // namespace edgert::preprocess
