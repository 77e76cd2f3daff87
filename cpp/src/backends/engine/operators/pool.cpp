// Pools and means, and the attributes of every window.
#include <algorithm>
#include <numeric>

#include "backends/engine/layers/windows.h"
#include "backends/engine/operators/call.h"

namespace edgert::engine {
namespace {

Value add_pool(Builder& build, Pool::Kind kind, const Value& x, const Axis& down,
               const Axis& across) {
  require_shape(std::max(down.size, across.size) <= Window::kMostTaps,
                "the window is longer than 256");
  const int taps = down.size * across.size;
  const bool overlaps = down.stride == 1 && across.stride == 1 && taps >= 25;
  if ((overlaps || taps > Window::kMostTaps) && down.size > 1 && across.size > 1) {
    const Value rows = add_pool(build, kind, x, {down.in, down.in}, across);
    return add_pool(build, kind, rows, down, {across.out, across.out});
  }
  auto layer = std::make_unique<Pool>(kind, Window{build.to_map(x), down, across});
  return build.add(std::move(layer),
                   build.new_map({x.shape()[0], x.shape()[1], down.out, across.out}));
}

void give_pool(Call& call, Pool::Kind kind) {
  const Value& x = call.image(0);
  require(call.has("kernel_shape"), "kernel_shape is missing");
  const Shape kernel = read_sizes(call, "kernel_shape", 2, 1);
  const Rounding rounding =
      call.opset >= 10 && call.flag("ceil_mode", 0) ? Rounding::kUp : Rounding::kDown;
  const std::array<Axis, 2> axes = read_window_axes(call, x.shape(), kernel, {}, rounding);
  const Shape pads = read_sizes(call, "pads", 4, 0);
  for (int i = 0; i < 2; ++i) {
    const Axis& axis = axes[i];
    require(std::max(pads[i], pads[i + 2]) < axis.size, "the padding is as long as the window");
    require_shape(axis.in >= axis.dilation, "a window may lie wholly in the padding");
    const bool overhangs = axis.start(axis.out - 1) + axis.extent() > axis.in + pads[i + 2];
    require_shape(
        kind != Pool::Kind::kAverageWithPadding || rounding == Rounding::kDown || !overhangs,
        "count_include_pad is not supported for a window that ceil_mode adds");
  }
  call.give(add_pool(call.build, kind, x, axes[0], axes[1]));
}

Value add_global_mean(Builder& build, const Value& x) {
  auto layer = std::make_unique<GlobalMean>(build.to_map(x));
  return build.add(std::move(layer), build.new_map({x.shape()[0], x.shape()[1], 1, 1}));
}

}  // namespace

Shape read_sizes(Call& call, const char* name, std::size_t count, std::int64_t least) {
  constexpr std::int64_t kMost = 4096;
  Shape sizes = call.list(name).value_or(Shape(count, least));
  const auto fits = [&](std::int64_t size) { return size >= least && size <= kMost; };
  if (sizes.size() != count || !std::all_of(sizes.begin(), sizes.end(), fits)) {
    refuse(std::string(name) + " is not " + std::to_string(count) + " numbers from " +
           std::to_string(least) + " to 4096");
  }
  return sizes;
}

std::array<Axis, 2> read_window_axes(Call& call, const Shape& image, const Shape& kernel,
                                     std::array<std::int64_t, 4> pads, Rounding rounding) {
  const Shape strides = read_sizes(call, "strides", 2, 1);
  const Shape dilations = read_sizes(call, "dilations", 2, 1);
  const Shape own_pads = read_sizes(call, "pads", 4, 0);
  const std::string mode = call.text("auto_pad", "NOTSET");
  const bool same = mode == "SAME_UPPER" || mode == "SAME_LOWER";
  require(same || mode == "NOTSET" || mode == "VALID", "that auto_pad is not supported");
  require(mode == "NOTSET" || (own_pads == Shape(4, 0) && rounding == Rounding::kDown),
          "auto_pad is not supported with pads or ceil_mode");
  std::array<Axis, 2> axes;
  for (int i = 0; i < 2; ++i) {
    const std::int64_t in = image[2 + i];
    const std::int64_t stride = strides[i];
    const std::int64_t extent = (kernel[i] - 1) * dilations[i] + 1;
    std::int64_t before = pads[i] + own_pads[i];
    std::int64_t both = before + pads[i + 2] + own_pads[i + 2];
    if (same) {
      require(dilations[i] == 1, "auto_pad is not supported with dilation");
      both = (in - 1) / stride * stride + extent - in;
      require_shape(both >= -1, "auto_pad is not supported where it would crop");
      both = std::max<std::int64_t>(both, 0);
      before = mode == "SAME_UPPER" ? both / 2 : both - both / 2;
    }
    require_shape(in + both >= extent, "the window is larger than the input");
    std::int64_t out =
        (in + both - extent + (rounding == Rounding::kUp ? stride - 1 : 0)) / stride + 1;
    if (rounding == Rounding::kUp && (out - 1) * stride >= in + before) --out;
    count_of({out});
    axes[i] = {static_cast<int>(in),           static_cast<int>(out),
               static_cast<int>(kernel[i]),    static_cast<int>(stride),
               static_cast<int>(dilations[i]), static_cast<int>(before)};
  }
  return axes;
}

namespace operators {

void max_pool(Call& call) {
  call.flag("storage_order", 0);  // Only for the indices.
  give_pool(call, Pool::Kind::kMax);
}

void average_pool(Call& call) {
  give_pool(call, call.flag("count_include_pad", 0) ? Pool::Kind::kAverageWithPadding
                                                    : Pool::Kind::kAverage);
}

void global_average_pool(Call& call) { call.give(add_global_mean(call.build, call.image(0))); }

void global_max_pool(Call& call) {
  const Value& x = call.image(0);
  const auto height = static_cast<int>(x.shape()[2]);
  const auto width = static_cast<int>(x.shape()[3]);
  call.give(add_pool(call.build, Pool::Kind::kMax, x, {height, 1, height}, {width, 1, width}));
}

void reduce_mean(Call& call) {
  Builder& build = call.build;
  const Value& x = call.floats(0);
  const bool keeps_axes = call.flag("keepdims", 1);
  const Shape axes = call.list_or_input("axes", 18, 1).value_or(Shape{});
  if (call.opset >= 18 && call.flag("noop_with_empty_axes", 0) && axes.empty()) return call.give(x);
  std::vector<bool> reduced(x.rank(), axes.empty());
  for (const std::int64_t axis : axes) reduced[checked_axis(axis, x.rank())] = true;
  Shape order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::stable_partition(order.begin(), order.end(),
                        [&](std::int64_t axis) { return !reduced[axis]; });
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!reduced[axis] || keeps_axes) shape.push_back(reduced[axis] ? 1 : x.shape()[axis]);
  }
  Value image = build.to_view(x).permuted(order);
  if (x.rank() != 4 || std::count(reduced.begin(), reduced.end(), true) != 2)
    image = build.reshaped(image, {1, count_of(shape), 1, count_of(x.shape()) / count_of(shape)});
  call.give(build.reshaped(add_global_mean(build, image), shape));
}

}  // namespace operators
}  // namespace edgert::engine
