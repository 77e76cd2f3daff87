// The class of every pixel of a frame, from a grid of scores or of class numbers.
#pragma once

#include <cstdint>

#include "edgert/geometry.h"
#include "edgert/recipe.h"
#include "edgert/tensor.h"

namespace edgert {

struct Grid {
  const float* values = nullptr;
  std::int64_t width = 0;
  std::int64_t height = 0;
  std::int64_t channels = 1;
  Layout layout = Layout::kNchw;

  // `shape` has four sides.
  static Grid of(const float* values, const Shape& shape, Layout layout) {
    if (layout == Layout::kNchw) return {values, shape[3], shape[2], shape[1], layout};
    return {values, shape[2], shape[1], shape[3], layout};
  }

  std::int64_t cells() const { return width * height; }
  std::int64_t cell_step() const { return layout == Layout::kNchw ? 1 : channels; }
  const float* channel(std::int64_t c) const {
    return values + (layout == Layout::kNchw ? c * cells() : c);
  }
};

// Each gives uint8 (height, width) of the frame, with kUnseen outside the tensor.
Tensor map_of_numbers(const Grid& numbers, const Transform& transform);
// 1 where the one channel, enlarged, is above `cut`.
Tensor map_of_cut(const Grid& scores, float cut, const Transform& transform);
// The channel that is best once they are enlarged. Throws ModelError for NaN.
Tensor map_of_best(const Grid& scores, const Transform& transform);

}  // namespace edgert
