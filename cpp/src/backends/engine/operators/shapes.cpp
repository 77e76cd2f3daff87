// Operators that only see the same elements in another shape.
#include <algorithm>
#include <numeric>
#include <utility>

#include "backends/engine/operators/call.h"

namespace edgert::engine::operators {

void identity(Call& call) { call.give(call.any(0)); }

void dropout(Call& call) {
  // These are only for training.
  call.real("ratio", 0);
  call.integer("seed", 0);
  if (call.opset >= 12 && call.has(1)) call.any(1);
  require(call.opset < 12 || !call.has(2) || call.number(2) == 0, "training is not supported");
  call.give(call.floats(0));
}

void reshape(Call& call) {
  const Value& x = call.any(0);
  Shape shape = call.integers(1);
  require(call.any(1).rank() == 1, "the shape is not a list");
  const bool keeps_zeros = call.opset >= 14 && call.flag("allowzero", 0);
  for (std::size_t i = 0; i < shape.size() && !keeps_zeros; ++i) {
    if (shape[i] != 0) continue;
    require(i < x.shape().size(), "a 0 in the shape has no axis to copy");
    shape[i] = x.shape()[i];
  }
  if (const auto free = std::find(shape.begin(), shape.end(), -1); free != shape.end()) {
    *free = 1;
    require_shape(count_of(shape) > 0, "a tensor is empty");
    *free = count_of(x.shape()) / count_of(shape);
  }
  call.give(call.build.reshaped(x, shape));
}

void flatten(Call& call) {
  const Value& x = call.any(0);
  const std::int64_t given = call.integer("axis", 1);
  const auto cut = x.shape().begin() + (given == x.rank() ? given : checked_axis(given, x.rank()));
  call.give(call.build.reshaped(
      x, {count_of({x.shape().begin(), cut}), count_of({cut, x.shape().end()})}));
}

void squeeze(Call& call) {
  const Value& x = call.any(0);
  const std::optional<Shape> axes = call.list_or_input("axes", 13, 1);
  require(!axes || !axes->empty(), "an empty list of axes is not supported");
  std::vector<bool> listed(x.rank());
  for (const std::int64_t axis : axes.value_or(Shape{}))
    listed[checked_axis(axis, x.rank())] = true;
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axes ? !listed[axis] : x.shape()[axis] != 1) shape.push_back(x.shape()[axis]);
  }
  call.give(call.build.reshaped(x, shape));
}

void unsqueeze(Call& call) {
  const Value& x = call.any(0);
  const Shape axes = call.list_or_input("axes", 13, 1).value_or(Shape{});
  require(!axes.empty() && axes.size() <= kMostAxes, "there are not 1 to 8 axes");
  Shape shape(x.shape().size() + axes.size(), -1);
  for (const std::int64_t axis : axes) {
    std::int64_t& side = shape[checked_axis(axis, static_cast<int>(shape.size()))];
    require(std::exchange(side, 1) == -1, "an axis is repeated");
  }
  auto next = x.shape().begin();
  for (std::int64_t& side : shape) side = side == -1 ? *next++ : side;
  call.give(call.build.reshaped(x, shape));
}

void transpose(Call& call) {
  const Value& x = call.any(0);
  const int rank = x.rank();
  Shape reversed(rank);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Shape order = call.list("perm").value_or(reversed);
  require(std::is_permutation(order.begin(), order.end(), reversed.begin(), reversed.end()),
          "perm does not name each axis once");
  if (!x.is_scattered() || order[0] != 0 || order[rank - 2] != rank - 2 ||
      order[rank - 1] != rank - 1)
    return call.give(call.build.to_view(x).permuted(order));
  // A shuffle of channels.
  Shape pixel = x.shape();
  pixel[0] = pixel[rank - 2] = pixel[rank - 1] = 1;
  std::vector<Channel> channels;
  for (const std::int64_t i : dense_view(0, pixel).permuted(order).offsets())
    channels.push_back(x.channels[i]);
  call.give(call.build.from_channels(x.view.permuted(order).shape, std::move(channels)));
}

void expand(Call& call) {
  const Value& x = call.any(0);
  call.give(call.build.to_view(x).broadcast(common_shape(x.shape(), call.integers(1))));
}

}  // namespace edgert::engine::operators
