// Convolutions, and the matrix products that are convolutions of one pixel.
#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "backends/engine/layers/stem.h"
#include "backends/engine/layers/tensors.h"
#include "backends/engine/layers/windows.h"
#include "backends/engine/operators/call.h"

namespace edgert::engine {
namespace {

using Axes = std::array<Axis, 2>;

Filter filter_of(const Builder& build, const Value& weights) {
  return {build.storage(weights), weights.view};
}

// Whether a DenseStem can read the channels, and they are few enough for that to be quick.
bool is_stem(const Builder& build, const std::vector<Channel>& channels, const Axes& axes) {
  constexpr std::size_t kMostPlanes = 16;
  const Channel& first = channels[0];
  const auto is_like_first = [&](const Channel& other) {
    return first.precedes(other, other.offset - first.offset);
  };
  // Its taps are 32-bit offsets, and may lie in the padding.
  const std::int64_t reach =
      axes[0].extent() * std::abs(first.row_step) + axes[1].extent() * std::abs(first.column_step);
  return axes[1].out > 1 && axes[1].size <= DenseStem::kWidestKernel && reach <= kMostElements &&
         channels.size() <= kMostPlanes && build.buffer(first.buffer).pitch == 0 &&
         std::all_of(channels.begin(), channels.end(), is_like_first);
}

std::unique_ptr<Fusable> dense_layer(Builder& build, const Value& x, const Filter& filter,
                                     const Axes& axes) {
  std::vector<Channel> channels = build.channels_of(x);
  if (is_stem(build, channels, axes))
    return std::make_unique<DenseStem>(filter, std::move(channels), axes[0], axes[1]);
  if (!axes[0].is_identity() || !axes[1].is_identity()) {
    const Map map = build.to_map(x);
    return std::make_unique<DenseWindow>(filter, map, build.buffer(map.buffer).pitch, axes[0],
                                         axes[1]);
  }
  std::set<int> maps;
  bool in_maps = true;
  for (const Channel& channel : channels) {
    maps.insert(channel.buffer);
    in_maps = in_maps && build.is_in_map(channel, x.shape());
  }
  if (!in_maps || maps.size() > DenseInPlace::kMostMaps) {
    const Map map = build.to_map(x);
    for (int i = 0; i < map.channels; ++i) channels[i] = {map.buffer, map.first + i, 0, 0, 0};
  }
  return std::make_unique<DenseInPlace>(filter, channels);
}

// `weights` is (channels * multiplier, 1, height, width).
std::unique_ptr<Fusable> depthwise_layer(Builder& build, const Value& x, const Value& weights,
                                         const Axes& axes) {
  Shape shape = x.shape();
  const std::int64_t multiplier = weights.shape()[0] / shape[1];
  shape[1] *= multiplier;
  build.charge(shape[1] * 16);
  std::vector<Channel> repeated;
  for (const Channel& channel : build.channels_of(x))
    repeated.insert(repeated.end(), multiplier, channel);
  const Map map = build.to_map(build.from_channels(shape, std::move(repeated)));
  if (axes[0].is_identity() && axes[1].is_identity()) {
    auto layer = std::make_unique<Pointwise>(map);
    const std::vector<double> scale = build.numbers(weights);
    std::copy(scale.begin(), scale.end(), layer->scale.begin());
    return layer;
  }
  require(axes[0].size * axes[1].size <= Window::kMostTaps,
          "a depthwise kernel has more than 256 taps");
  return std::make_unique<Depthwise>(filter_of(build, weights), Window{map, axes[0], axes[1]});
}

// A detector's heads make a channel or four each from the same map. Where one fits in the unused
// lanes of an earlier one, that layer does both. Unset if this is no such head.
std::optional<Value> narrow_conv(Builder& build, const Value& x, const Value& weights,
                                 const std::vector<double>& bias) {
  constexpr std::size_t kRemembered = 8;
  constexpr int kFewestInputs = 32;  // With fewer, fusing an activation gains more.
  const std::int64_t outputs = weights.shape()[0];
  const int lanes = build.network.kernels->lanes;
  if (outputs >= lanes || x.shape()[1] < kFewestInputs || !build.find_map(x)) return std::nullopt;
  const std::vector<Channel> inputs = build.channels_of(x);
  std::vector<Builder::NarrowConv>& earlier = build.narrow_convs;
  auto host = std::find_if(earlier.begin(), earlier.end(), [&](const Builder::NarrowConv& each) {
    return each.inputs.size() == inputs.size() && each.inputs[0].precedes(inputs[0], 0) &&
           each.weights.shape()[0] + outputs <= lanes;
  });
  const auto with_bias = [&](const Value& all) {
    auto layer = std::make_unique<DenseInPlace>(filter_of(build, all), inputs);
    std::copy(bias.begin(), bias.end(), layer->shift.end() - outputs);
    return layer;
  };
  if (host == earlier.end()) {
    if (earlier.size() == kRemembered) earlier.erase(earlier.begin());
    const View out = build.new_map({x.shape()[0], outputs, x.shape()[2], x.shape()[3]});
    earlier.push_back({inputs, weights, build.network.layers.size(), out});
    return build.add(with_bias(weights), out);
  }
  const std::int64_t before = host->weights.shape()[0];
  host->weights = joined(build, {host->weights, weights}, 0);
  std::unique_ptr<DenseInPlace> both = with_bias(host->weights);
  std::unique_ptr<Layer>& slot = build.network.layers[host->layer];
  std::copy_n(dynamic_cast<Fusable&>(*slot).shift.begin(), before, both->shift.begin());
  both->output = slot->output;
  build.network.buffers[both->output].channels = both->channels;
  slot = std::move(both);
  View out = host->output;
  out.offset = before;
  out.shape[1] = outputs;
  return out;
}

// `weights` is (groups, outputs, inputs, height, width). `bias` may be empty.
Value convolve(Builder& build, const Value& x, const View& weights, const std::vector<double>& bias,
               const Axes& axes) {
  const Shape& sides = weights.shape;
  const bool depthwise = sides[2] == 1 && (sides[0] > 1 || sides[1] == 1);
  const std::int64_t parts = depthwise ? 1 : sides[0];
  const std::int64_t outputs = sides[0] * sides[1] / parts;
  if (sides[0] == 1 && axes[0].is_identity() && axes[1].is_identity()) {
    const Value filter = build.reshaped(weights, {outputs, sides[2], 1, 1});
    if (std::optional<Value> narrow = narrow_conv(build, x, filter, bias))
      return std::move(*narrow);
  }
  std::vector<Value> results;
  for (std::int64_t part = 0; part < parts; ++part) {
    const Value filter = build.reshaped(depthwise ? weights : weights.sliced(0, part, 1),
                                        {outputs, sides[2], sides[3], sides[4]});
    const View out = build.new_map({x.shape()[0], outputs, axes[0].out, axes[1].out});
    std::unique_ptr<Fusable> layer =
        depthwise ? depthwise_layer(build, x, filter, axes)
                  : dense_layer(build, slice_of(build, x, 1, part * sides[2], sides[2]),
                                filter_of(build, filter), axes);
    if (!bias.empty()) std::copy_n(bias.begin() + part * outputs, outputs, layer->shift.begin());
    results.push_back(build.add(std::move(layer), out));
  }
  return joined(build, results, 1);
}

// As (groups, first axis / groups, second axis, height, width).
View read_grouped_weights(Call& call) {
  const Shape shape = call.image(1).shape();
  const std::int64_t groups = call.integer("group", 1);
  require(call.build.is_constant(call.image(1)), "the weights are not constant");
  require(groups >= 1 && shape[0] % groups == 0, "the groups do not divide the channels");
  const Shape kernel(shape.begin() + 2, shape.end());
  require(call.list("kernel_shape").value_or(kernel) == kernel,
          "kernel_shape is not that of the weights");
  require(std::max(kernel[0], kernel[1]) <= 4096, "the kernel is longer than 4096");
  return call.build
      .reshaped(call.image(1), {groups, shape[0] / groups, shape[1], shape[2], shape[3]})
      .view;
}

// Also checks that `weights`, as convolve() takes them, fit the input.
std::vector<double> read_bias(Call& call, const View& weights) {
  require_shape(call.image(0).shape()[1] == weights.shape[0] * weights.shape[2],
                "the weights do not fit the input's channels");
  if (!call.has(2)) return {};
  require(call.floats(2).shape() == Shape{weights.shape[0] * weights.shape[1]},
          "the bias does not fit the weights");
  return call.build.numbers(call.floats(2));
}

Value plain_conv(Call& call) {
  const Value& given = call.image(0);
  const View weights = read_grouped_weights(call);
  const std::vector<double> bias = read_bias(call, weights);
  const bool takes_padding =
      given.padding && call.text("auto_pad", "NOTSET").substr(0, 4) != "SAME";
  const Value& x = takes_padding ? given.padding->original : given;
  const Axes axes = read_window_axes(
      call, x.shape(), {weights.shape[3], weights.shape[4]},
      takes_padding ? given.padding->pads : std::array<std::int64_t, 4>{}, Rounding::kDown);
  return convolve(call.build, x, weights, bias, axes);
}

// Every stride-th output of a transposed convolution, from `phase` on, is a plain convolution with
// some of the taps in reverse. Narrows `weights` to those. The size is 0 if there are none.
Axis phase_of(const Axis& whole, int phase, View& weights, int weights_axis) {
  const int tap_step = whole.stride / std::gcd(whole.stride, whole.dilation);
  const auto reach = [&](int tap) { return phase + whole.before - tap * whole.dilation; };
  int last = whole.size - 1;
  while (last >= 0 && reach(last) % whole.stride != 0) --last;
  const int size = last < 0 ? 0 : last / tap_step + 1;
  weights = weights.sliced(weights_axis, last, size, -tap_step);
  return {whole.in,
          (whole.out - phase + whole.stride - 1) / whole.stride,
          size,
          1,
          tap_step * whole.dilation / whole.stride,
          -reach(last) / whole.stride};
}

Axes read_transposed_axes(Call& call, const View& weights) {
  require(call.text("auto_pad", "NOTSET") == "NOTSET", "auto_pad is not supported");
  const Shape strides = read_sizes(call, "strides", 2, 1);
  const Shape dilations = read_sizes(call, "dilations", 2, 1);
  const Shape pads = read_sizes(call, "pads", 4, 0);
  const Shape extra = read_sizes(call, "output_padding", 2, 0);
  require(strides[0] * strides[1] <= 256, "the strides are too long");
  Axes axes;
  for (int i = 0; i < 2; ++i) {
    const std::int64_t in = call.image(0).shape()[2 + i];
    require(extra[i] < strides[i], "output_padding is not less than the stride");
    axes[i] = {static_cast<int>(in),
               0,
               static_cast<int>(weights.shape[3 + i]),
               static_cast<int>(strides[i]),
               static_cast<int>(dilations[i]),
               static_cast<int>(pads[i])};
    const std::int64_t out =
        strides[i] * (in - 1) + extra[i] + axes[i].extent() - pads[i] - pads[i + 2];
    require_shape(count_of({out}) > 0, "a tensor is empty");
    axes[i].out = static_cast<int>(out);
  }
  return axes;
}

// `a` is (..., inputs), and `b` a constant (inputs, outputs).
Value matrix_product(Builder& build, const Value& a, const View& b) {
  require(build.is_constant(b), "the second matrix is not constant");
  require(a.rank() >= 1 && b.rank() == 2, "the second input is not one matrix");
  require_shape(a.shape().back() == b.shape[0], "the matrices do not fit each other");
  const Value pixels = build.reshaped(a, {count_of(a.shape()) / b.shape[0], b.shape[0], 1, 1});
  const Value weights = build.reshaped(b.permuted({1, 0}), {1, b.shape[1], b.shape[0], 1, 1});
  Shape shape = a.shape();
  shape.back() = b.shape[1];
  return build.reshaped(convolve(build, pixels, weights.view, {}, {}), shape);
}

Value plain_gemm(Call& call) {
  Builder& build = call.build;
  const auto matrix = [&](std::size_t input, const char* transposed) {
    require(call.floats(input).rank() == 2, "an input is not a matrix");
    const View& view = call.floats(input).view;
    return call.flag(transposed, 0) ? view.permuted({1, 0}) : view;
  };
  const View a = matrix(0, "transA");
  Value result = matrix_product(build, a, matrix(1, "transB"));
  const float alpha = call.real("alpha", 1);
  const float beta = call.real("beta", 1);
  require(alpha != 0, "an alpha of 0 is not supported");
  if (alpha != 1) result = combine(build, Arithmetic::kMul, result, build.scalar(alpha));
  if (!call.has(2)) return result;
  Value bias = call.floats(2);
  require_shape(common_shape(bias.shape(), result.shape()) == result.shape(),
                "the bias does not fit the product");
  if (beta == 0) return result;
  if (beta != 1) bias = combine(build, Arithmetic::kMul, bias, build.scalar(beta));
  return combine(build, Arithmetic::kAdd, result, bias);
}

}  // namespace

namespace operators {

void conv(Call& call) { call.give(plain_conv(call)); }

void fused_conv(Call& call) {
  Value result = plain_conv(call);
  if (call.has(3)) {
    require_shape(call.floats(3).shape() == result.shape(), "the sum does not fit the output");
    result = combine(call.build, Arithmetic::kAdd, result, call.floats(3));
  }
  if (call.has("activation")) {
    result = activate(call.build, result, call.text("activation", ""),
                      call.reals("activation_params").value_or(std::vector<float>{}));
  }
  call.give(result);
}

void conv_transpose(Call& call) {
  Builder& build = call.build;
  const Value& x = call.image(0);
  const View weights = read_grouped_weights(call).permuted({0, 2, 1, 3, 4});
  const std::vector<double> bias = read_bias(call, weights);
  const Axes axes = read_transposed_axes(call, weights);
  const std::int64_t outputs = weights.shape[0] * weights.shape[1];
  const View out = build.new_map({x.shape()[0], outputs, axes[0].out, axes[1].out});
  auto weave = std::make_unique<Copy>();
  for (int row = 0; row < std::min(axes[0].stride, axes[0].out); ++row) {
    for (int column = 0; column < std::min(axes[1].stride, axes[1].out); ++column) {
      View taps = weights;
      const Axes phase{phase_of(axes[0], row, taps, 3), phase_of(axes[1], column, taps, 4)};
      const View to = out.sliced(2, row, phase[0].out, axes[0].stride)
                          .sliced(3, column, phase[1].out, axes[1].stride);
      const Value part = count_of(taps.shape) > 0 ? convolve(build, x, taps, bias, phase)
                         : bias.empty()           ? build.scalar(0)
                                                  : build.reshaped(call.floats(2), {outputs, 1, 1});
      weave->add(build.to_view(part).broadcast(to.shape), to);
    }
  }
  call.give(build.add(std::move(weave), out));
}

void gemm(Call& call) { call.give(plain_gemm(call)); }

void fused_gemm(Call& call) {
  std::vector<float> parameters;
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    if (call.has(name)) parameters.push_back(call.real(name, 0));
  }
  call.give(activate(call.build, plain_gemm(call), call.text("activation", ""), parameters));
}

void mat_mul(Call& call) {
  call.give(matrix_product(call.build, call.floats(0), call.build.to_view(call.floats(1))));
}

}  // namespace operators
}  // namespace edgert::engine
