#pragma once

#include <array>

#include "edgert/recipe.h"
#include "preprocess/color.h"
#include "preprocess/placement.h"
#include "preprocess/sampler.h"

namespace edgert::preprocess {

// Samples a turned region, bilinearly or by nearest pixel, as OpenCV's warpAffine does.
class Warper final : public Sampler {
 public:
  void plan(const Recipe& recipe, const Frame& frame, const Region& region,
            const Placement& placement, const Kernels& kernels);

  bool sideways() const override { return false; }
  void begin(Scratch& scratch) const override;
  void sample_row(const Frame& frame, int row, const Sink& out, const PadValues& pad,
                  Scratch& scratch) const override;

 private:
  void fade_to_pad(const WarpLine& line, const Sink& out, const PadValues& pad,
                   float* coverage) const;

  const Kernels* kernels_ = nullptr;
  std::array<WarpSource, 3> sources_{};  // Without their planes, which change with each frame.
  ColorStage color_;
  bool pads_ = false;
  int size_ = 0;
  // The stored position of the first pixel, and the steps along a row and to the next row.
  Point origin_;
  Point along_;
  Point down_;
  std::ptrdiff_t columns_ahead_ = 0;  // From a sample to the one that is prefetched with it.
  std::ptrdiff_t rows_ahead_ = 0;
};

}  // namespace edgert::preprocess
