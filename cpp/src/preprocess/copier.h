#pragma once

#include <array>

#include "edgert/recipe.h"
#include "preprocess/color.h"
#include "preprocess/placement.h"
#include "preprocess/sampler.h"

namespace edgert::preprocess {

// The cases that need no filter: a picture that keeps its size, and a grey one that halves. They
// are common (640x480 into a 640x640 letterbox), and 8-bit arithmetic does them several times
// faster than the Resizer would.
class Copier final : public Sampler {
 public:
  // Returns false, and must not be used, unless this is such a case.
  bool plan(const Recipe& recipe, const Frame& frame, const Region& region,
            const Placement& placement, bool to_levels, const Kernels& kernels);

  bool sideways() const override { return false; }
  void begin(Scratch& scratch) const override;
  void sample_row(const Frame& frame, int row, const Sink& out, const PadValues& pad,
                  Scratch& scratch) const override;
  bool copy_rows(const Frame& frame, int begin, int end, std::uint8_t* out,
                 std::ptrdiff_t pitch) const override;

 private:
  enum class Kind { kGray, kHalvedGray, kRgb, kYuv };

  bool plan_color(const Frame& frame, bool to_levels);
  // The first sample of a channel, counting through the format's components.
  const std::uint8_t* samples(const Frame& frame, int channel, int row) const;
  void decode(const Frame& frame, int row, std::uint8_t* const* out) const;

  const Kernels* kernels_ = nullptr;
  const FormatInfo* format_ = nullptr;
  Mix mix_{};
  Kind kind_ = Kind::kGray;
  std::array<int, 3> order_{};  // The frame's channel for each output.
  YuvRow yuv_{};                // Without its rows.
  int shrink_ = 1;
  int left_ = 0;  // The first pixel that is read.
  int top_ = 0;
  int size_ = 0;
};

}  // namespace edgert::preprocess
