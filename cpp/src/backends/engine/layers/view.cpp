#include "backends/engine/layers/view.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "backends/engine/graph/graph.h"
#include "backends/engine/graph/refusal.h"

namespace edgert::engine {

View dense_view(int buffer, const Shape& shape) {
  count_of(shape);
  View view{buffer, 0, shape, Shape(shape.size(), 1)};
  for (int axis = view.rank() - 1; axis > 0; --axis)
    view.steps[axis - 1] = view.steps[axis] * shape[axis];
  return view;
}

Shape inverse_order(const Shape& order) {
  Shape inverse(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<std::int64_t>(i);
  return inverse;
}

Shape common_shape(const Shape& a, const Shape& b) {
  Shape longer = a.size() > b.size() ? a : b;
  const Shape& shorter = a.size() > b.size() ? b : a;
  auto side = longer.end() - static_cast<std::ptrdiff_t>(shorter.size());
  for (const std::int64_t other : shorter) {
    require_shape(*side == other || *side == 1 || other == 1, "the shapes do not broadcast");
    if (*side == 1) *side = other;
    ++side;
  }
  count_of(longer);
  return longer;
}

View View::permuted(const Shape& order) const {
  View result = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    result.shape[axis] = shape[order[axis]];
    result.steps[axis] = steps[order[axis]];
  }
  return result;
}

View View::sliced(int axis, std::int64_t start, std::int64_t count, std::int64_t step) const {
  View result = *this;
  if (count > 0) result.offset += start * steps[axis];
  if (count > 1) result.steps[axis] *= step;
  result.shape[axis] = count;
  return result;
}

std::optional<View> View::reshaped(const Shape& to) const {
  View result = dense_view(buffer, to);
  result.offset = offset;
  if (count_of(to) == 0) return result;
  // From the last axis: a run of old axes that follow on in memory is shared out among new ones.
  int old_axis = rank();
  std::int64_t left = 1;  // Elements of the run, in units of `step`.
  std::int64_t step = 1;
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    while (left % to[axis] != 0) {
      if (shape[--old_axis] == 1) continue;
      if (left == 1) step = steps[old_axis];
      if (steps[old_axis] != step * left) return std::nullopt;
      left *= shape[old_axis];
    }
    result.steps[axis] = step;
    step *= to[axis];
    left /= to[axis];
  }
  return result;
}

View View::broadcast(const Shape& to) const {
  require_shape(common_shape(shape, to) == to, "the shapes do not broadcast");
  View result{buffer, offset, to, Shape(to.size(), 0)};
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != 1) result.steps[axis + result.rank() - rank()] = steps[axis];
  }
  return result;
}

Shape View::memory_order() const {
  Shape order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  const auto length = [&](std::int64_t axis) {
    return shape[axis] == 1 || steps[axis] == 0 ? INT64_MAX : std::abs(steps[axis]);
  };
  for (auto next = order.begin(); next != order.end(); ++next) {
    for (auto at = next; at != order.begin() && length(at[-1]) < length(*at); --at)
      std::iter_swap(at - 1, at);
  }
  return order;
}

bool View::is_dense() const {
  const View dense = dense_view(buffer, shape);
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] > 1 && steps[axis] != dense.steps[axis]) return false;
  }
  return true;
}

std::vector<std::int64_t> View::offsets() const {
  std::vector<std::int64_t> all(count_of(shape), offset);
  std::size_t done = all.empty() ? 0 : 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    const std::size_t end = done * shape[axis];
    for (std::size_t i = done; i < end; ++i) all[i] = all[i - done] + steps[axis];
    done = end;
  }
  return all;
}

}  // namespace edgert::engine
