// Operators that cut tensors up and join them. Along an image's channels they move nothing.
#include <algorithm>
#include <numeric>
#include <utility>

#include "backends/engine/layers/tensors.h"
#include "backends/engine/operators/call.h"

namespace edgert::engine {
namespace {

Value joined_constants(Builder& build, const std::vector<Value>& parts, int axis,
                       const Shape& shape) {
  build.charge(count_of(shape));
  std::vector<double> all(count_of(shape));
  std::int64_t start = 0;
  for (const Value& part : parts) {
    const std::vector<double> numbers = build.numbers(part);
    const auto places = dense_view(0, shape).sliced(axis, start, part.shape()[axis]).offsets();
    for (std::size_t i = 0; i < places.size(); ++i) all[places[i]] = numbers[i];
    start += part.shape()[axis];
  }
  return build.constant(build.dtype(parts[0]), shape, all);
}

Value joined_by_copying(Builder& build, const std::vector<Value>& parts, int axis,
                        const Shape& shape) {
  std::vector<View> views;
  std::size_t largest = 0;  // Of those that are computed. The result is laid out as that one is.
  const auto size = [&](const View& view) {
    return build.is_constant(view) ? 0 : view.shape[axis];
  };
  for (const Value& part : parts) {
    views.push_back(build.to_view(part));
    if (size(views.back()) > size(views[largest])) largest = views.size() - 1;
  }
  const View out = build.find_map(views[largest])
                       ? build.new_map(shape)
                       : build.new_buffer_in_order(shape, views[largest].memory_order());
  auto copy = std::make_unique<Copy>();
  std::int64_t start = 0;
  for (const View& view : views) {
    if (view.shape[axis] > 0) copy->add(view, out.sliced(axis, start, view.shape[axis]));
    start += view.shape[axis];
  }
  return build.add(std::move(copy), out);
}

Value padded_along(Builder& build, const Value& x, int axis, std::int64_t before,
                   std::int64_t after, const std::string& mode, const View& filler) {
  const std::int64_t side = x.shape()[axis];
  require_shape(mode != "reflect" || std::max(before, after) < side,
                "the padding is as long as what it reflects");
  const auto border = [&](std::int64_t count, std::int64_t edge, std::int64_t reflected) -> Value {
    if (mode == "reflect") return slice_of(build, x, axis, reflected, count, -1);
    Shape shape = x.shape();
    shape[axis] = count;
    return (mode == "edge" ? build.to_view(x).sliced(axis, edge, 1) : filler).broadcast(shape);
  };
  std::vector<Value> parts{x};
  if (before > 0) parts.insert(parts.begin(), border(before, 0, before));
  if (after > 0) parts.push_back(border(after, side - 1, side - 2));
  return joined(build, parts, axis);
}

// All befores, then all afters.
Shape read_pads(Call& call, int rank) {
  const Shape given = call.list_or_input("pads", 11, 1).value_or(Shape{});
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  if (call.opset >= 18 && call.has(3)) axes = call.integers(3);
  require(given.size() == 2 * axes.size(), "there are not two pads for each axis");
  Shape pads(2 * static_cast<std::size_t>(rank));
  for (std::size_t i = 0; i < given.size(); ++i) {
    require_shape(given[i] >= -(1 << 20) && given[i] <= 1 << 20, "a pad is longer than 2^20");
    pads[checked_axis(axes[i % axes.size()], rank) + (i < axes.size() ? 0 : rank)] = given[i];
  }
  return pads;
}

}  // namespace

Value slice_of(Builder& build, const Value& x, int axis, std::int64_t start, std::int64_t count,
               std::int64_t step) {
  if (count == x.shape()[axis] && step == 1) return x;
  if (!x.is_scattered() || x.rank() != 4 || axis != 1)
    return build.to_view(x).sliced(axis, start, count, step);
  Shape shape = x.shape();
  shape[1] = count;
  std::vector<Channel> chosen;
  chosen.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) chosen.push_back(x.channels[start + i * step]);
  return build.from_channels(shape, std::move(chosen));
}

Value joined(Builder& build, const std::vector<Value>& parts, int axis) {
  constexpr int kFewChannels = 16;  // A first convolution reads so many wherever they are.
  if (parts.size() == 1) return parts[0];
  Shape shape = parts[0].shape();
  shape[axis] = 0;
  bool constant = true;
  bool in_maps = false;
  for (const Value& part : parts) {
    require(part.rank() == parts[0].rank() && build.dtype(part) == build.dtype(parts[0]),
            "the inputs' ranks or types differ");
    Shape expected = shape;
    expected[axis] = part.shape()[axis];
    require_shape(part.shape() == expected, "the inputs' shapes do not fit each other");
    shape[axis] += expected[axis];
    constant = constant && build.is_constant(part);
    in_maps = in_maps ||
              (part.is_scattered() ? build.touches_map(part) : build.find_map(part).has_value());
  }
  count_of(shape);
  build.charge(64 * static_cast<std::int64_t>(parts.size()));
  if (constant) return joined_constants(build, parts, axis, shape);
  if (shape.size() != 4 || axis != 1 || (!in_maps && shape[1] > kFewChannels))
    return joined_by_copying(build, parts, axis, shape);
  std::vector<Channel> channels;
  for (const Value& part : parts) {
    const std::vector<Channel> more = build.channels_of(part);
    channels.insert(channels.end(), more.begin(), more.end());
  }
  return build.from_channels(shape, std::move(channels));
}

namespace operators {

void concat(Call& call) {
  require(call.has("axis"), "the axis is missing");
  const int axis = checked_axis(call.integer("axis", 0), call.any(0).rank());
  std::vector<Value> parts;
  for (std::size_t i = 0; i < call.node.inputs.size(); ++i) {
    call.build.charge(static_cast<std::int64_t>(call.any(i).channels.size()) * 10);
    parts.push_back(call.any(i));
  }
  call.give(joined(call.build, parts, axis));
}

void split(Call& call) {
  const Value& x = call.any(0);
  const int axis = checked_axis(call.integer("axis", 0), x.rank());
  const std::int64_t side = x.shape()[axis];
  const auto outputs = static_cast<std::int64_t>(call.node.outputs.size());
  require(outputs > 0, "an output is missing");
  Shape sizes = call.list_or_input("split", 13, 1).value_or(Shape{});
  if (sizes.empty()) {
    sizes.assign(outputs, (side + outputs - 1) / outputs);
    if (call.opset >= 18) {
      require(call.integer("num_outputs", 0) == outputs,
              "num_outputs is not the number of outputs");
      sizes.back() = side - sizes[0] * (outputs - 1);
    }
  }
  require(sizes.size() == call.node.outputs.size(), "there is not one size for each output");
  std::int64_t start = 0;
  for (const std::int64_t size : sizes) {
    require_shape(size >= 0 && size <= side - start, "the sizes do not add up to the axis");
    call.give(slice_of(call.build, x, axis, start, size));
    start += size;
  }
  require_shape(start == side, "the sizes do not add up to the axis");
}

void slice(Call& call) {
  Value x = call.any(0);
  const Shape starts = call.list_or_input("starts", 10, 1).value_or(Shape{});
  const Shape ends = call.list_or_input("ends", 10, 2).value_or(Shape{});
  Shape axes(starts.size());
  std::iota(axes.begin(), axes.end(), 0);
  axes = call.list_or_input("axes", 10, 3).value_or(axes);
  const Shape steps = call.opset >= 10 && call.has(4) ? call.integers(4) : Shape(starts.size(), 1);
  require(!starts.empty() && ends.size() == starts.size() && axes.size() == starts.size() &&
              steps.size() == starts.size(),
          "the starts, ends, axes and steps differ in number");
  std::vector<bool> done(x.rank());
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const int axis = checked_axis(axes[i], x.rank());
    const std::int64_t side = x.shape()[axis];
    const std::int64_t step = std::clamp(steps[i], -kMostElements, kMostElements);
    require(step != 0 && !done[axis], "a step is 0, or an axis is repeated");
    require(step > 0 || ends[i] < INT32_MAX,
            "a backward slice that ends at the largest number is not supported");
    done[axis] = true;
    const auto place = [&](std::int64_t given, std::int64_t least) {
      return std::min(std::max(given < 0 ? given + side : given, least),
                      step > 0 ? side : side - 1);
    };
    const std::int64_t start = place(starts[i], 0);
    const std::int64_t distance = place(ends[i], step > 0 ? 0 : -1) - start;
    const std::int64_t count = (distance + step + (step > 0 ? -1 : 1)) / step;
    x = slice_of(call.build, x, axis, start, std::max<std::int64_t>(count, 0), step);
  }
  call.give(x);
}

void gather(Call& call) {
  const Value& x = call.any(0);
  const int axis = checked_axis(call.integer("axis", 0), x.rank());
  const std::int64_t side = x.shape()[axis];
  const Shape indices = call.integers(1);
  require(!indices.empty() && indices.size() <= 4096, "there are not 1 to 4096 indices");
  std::vector<Value> parts;
  for (const std::int64_t index : indices) {
    require_shape(index >= -side && index < side, "an index is out of range");
    parts.push_back(slice_of(call.build, x, axis, index < 0 ? index + side : index, 1));
  }
  Shape shape = x.shape();
  const Shape& inserted = call.any(1).shape();
  shape.insert(shape.erase(shape.begin() + axis), inserted.begin(), inserted.end());
  call.give(call.build.reshaped(joined(call.build, parts, axis), shape));
}

void pad(Call& call) {
  Builder& build = call.build;
  const Value& original = call.floats(0);
  const int rank = original.rank();
  const Shape pads = read_pads(call, rank);
  const std::string mode = call.text("mode", "constant");
  require(mode == "constant" || mode == "edge" || mode == "reflect", "that mode is not supported");
  const float number = call.opset < 11 ? call.real("value", 0)
                                       : (call.has(2) ? static_cast<float>(call.number(2)) : 0);
  const View filler =
      number == 0 ? dense_view(build.zeros().buffer, {}) : build.scalar(number).view;
  const bool crops =
      std::any_of(pads.begin(), pads.end(), [](std::int64_t pad) { return pad < 0; });
  require(!crops || mode == "constant", "a negative pad is supported only with constants");
  Value x = original;
  for (int axis = rank - 1; axis >= 0; --axis) {
    const std::int64_t skipped = std::max<std::int64_t>(-pads[axis], 0);
    const std::int64_t kept =
        x.shape()[axis] - skipped + std::min<std::int64_t>(pads[rank + axis], 0);
    require_shape(kept > 0, "the pads leave nothing of the input");
    x = padded_along(build, slice_of(build, x, axis, skipped, kept), axis, pads[axis],
                     pads[rank + axis], mode, filler);
  }
  if (rank == 4 && mode == "constant" && number == 0 && !crops &&
      pads[0] + pads[1] + pads[4] + pads[5] == 0)
    x.padding =
        std::make_shared<ZeroPadding>(ZeroPadding{original, {pads[2], pads[3], pads[6], pads[7]}});
  call.give(x);
}

}  // namespace operators
}  // namespace edgert::engine
