// Tensors as steps through a buffer, so that slices, transposes and most reshapes copy nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "edgert/tensor.h"

namespace edgert::engine {

struct View {
  int buffer = 0;
  std::int64_t offset = 0;  // In elements, like the steps.
  Shape shape;
  Shape steps;

  int rank() const { return static_cast<int>(shape.size()); }

  View permuted(const Shape& order) const;
  View sliced(int axis, std::int64_t start, std::int64_t count, std::int64_t step = 1) const;
  // Unset if it would take a copy. `to` has as many elements.
  std::optional<View> reshaped(const Shape& to) const;
  // By NumPy's rules. Refuses a shape that does not fit.
  View broadcast(const Shape& to) const;
  // Its axes from the longest step to the shortest.
  Shape memory_order() const;
  // Whether it is in C order, with no gaps.
  bool is_dense() const;
  // Of each element, in C order.
  std::vector<std::int64_t> offsets() const;
};

View dense_view(int buffer, const Shape& shape);
// The order that undoes `order`.
Shape inverse_order(const Shape& order);
// The shape that both broadcast to. Refuses if there is none.
Shape common_shape(const Shape& a, const Shape& b);

}  // namespace edgert::engine
