// Operators that change the size of an image. Positions are worked out in float, as ONNX Runtime
// does, since a nearest pixel can turn on the last bit.
#include <algorithm>
#include <cmath>
#include <utility>

#include "backends/engine/layers/tensors.h"
#include "backends/engine/layers/windows.h"
#include "backends/engine/operators/call.h"

namespace edgert::engine {
namespace {

struct Stretch {
  std::int64_t in;
  std::int64_t out;
  float scale;
};

struct Sampling {
  bool linear;
  std::string coordinates;
  std::string rounding;  // Empty before opset 11.

  float position(float at, const Stretch& axis) const {
    if (coordinates == "asymmetric") return at / axis.scale;
    if (coordinates == "tf_half_pixel_for_nn") return (at + 0.5F) / axis.scale;
    if (coordinates == "align_corners")
      return axis.out == 1
                 ? 0
                 : at * static_cast<float>(axis.in - 1) / static_cast<float>(axis.out - 1);
    if (coordinates == "pytorch_half_pixel" && axis.out == 1) return 0;
    require(coordinates == "half_pixel" || coordinates == "pytorch_half_pixel",
            "that coordinate_transformation_mode is not supported");
    return (at + 0.5F) / axis.scale - 0.5F;
  }

  float nearest(float at, const Stretch& axis) const {
    if (rounding == "floor" || (rounding.empty() && axis.scale >= 1)) return std::floor(at);
    if (rounding == "ceil" || rounding.empty()) return std::ceil(at);
    // Only some releases of ONNX Runtime count a near miss as a tie.
    const float from_tie = std::abs(at - std::floor(at) - 0.5F);
    require_shape(from_tie == 0 || from_tie > 4e-6F, "the nearest pixel turns on a rounding error");
    if (rounding == "round_prefer_floor" && from_tie == 0) return std::floor(at);
    require(rounding == "round_prefer_floor" || rounding == "round_prefer_ceil",
            "that nearest_mode is not supported");
    return std::round(at);
  }

  std::vector<Blend> blends(const Stretch& axis) const {
    const auto last = static_cast<int>(axis.in - 1);
    std::vector<Blend> all;
    for (std::int64_t i = 0; i < axis.out; ++i) {
      float at = position(static_cast<float>(i), axis);
      if (!linear) at = nearest(at, axis);
      at = std::clamp(axis.scale == 1 ? static_cast<float>(i) : at, 0.0F, static_cast<float>(last));
      const int first = std::min(static_cast<int>(at), last);
      const int second = linear ? std::min(first + 1, last) : first;
      const float weight = first == second ? 0.5F : at - static_cast<float>(first);
      all.push_back({first, second, 1 - weight, weight});
    }
    return all;
  }
};

Sampling read_sampling(Call& call) {
  const std::string mode = call.text("mode", "nearest");
  require(mode == "nearest" || mode == "linear", "only the modes nearest and linear are supported");
  if (call.opset < 11) return {mode == "linear", "asymmetric", ""};
  // These are for the cubic mode, for antialiasing and for tf_crop_and_resize.
  call.real("cubic_coeff_a", 0);
  call.real("extrapolation_value", 0);
  if (call.has(1)) call.any(1);
  require(!call.flag("exclude_outside", 0) && !call.flag("antialias", 0),
          "exclude_outside and antialias are not supported");
  require(call.text("keep_aspect_ratio_policy", "stretch") == "stretch",
          "keep_aspect_ratio_policy is not supported");
  Sampling sampling{mode == "linear", call.text("coordinate_transformation_mode", "half_pixel"),
                    call.text("nearest_mode", "round_prefer_floor")};
  require(!sampling.rounding.empty(), "that nearest_mode is not supported");
  return sampling;
}

std::array<Stretch, 4> read_stretches(Call& call, const Shape& shape) {
  const auto given = [&](std::size_t input) {
    return call.has(input) ? call.build.numbers(call.any(input)) : std::vector<double>{};
  };
  const std::vector<double> scales = given(call.opset < 11 ? 1 : 2);
  const std::vector<double> sizes = call.opset < 11 ? std::vector<double>{} : given(3);
  const Shape axes = call.list("axes").value_or(Shape{0, 1, 2, 3});
  require(scales.empty() != sizes.empty() && scales.size() + sizes.size() == axes.size(),
          "there is not one scale, or one size, for each axis");
  std::array<Stretch, 4> all{};
  for (int axis = 0; axis < 4; ++axis) all[axis] = {shape[axis], shape[axis], 1};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    Stretch& axis = all[checked_axis(axes[i], 4)];
    const auto in = static_cast<float>(axis.in);
    axis.scale = sizes.empty() ? static_cast<float>(scales[i]) : static_cast<float>(sizes[i]) / in;
    const double out = sizes.empty() ? axis.scale * in : sizes[i];
    require_shape(out >= 1 && out <= 1 << 20, "the new size is not 1 to 2^20");
    axis.out = static_cast<std::int64_t>(out);
  }
  return all;
}

std::int64_t read_block(Call& call) {
  const std::int64_t block = call.integer("blocksize", 0);
  require(block >= 1 && block <= 4096, "blocksize is not 1 to 4096");
  return block;
}

// `from`, in C order, as a new map. Its axes are those of `shape`, split further.
Value rearranged(Builder& build, const View& from, const Shape& shape) {
  const View out = build.new_map(shape);
  auto copy = std::make_unique<Copy>();
  copy->add(from, out.reshaped(from.shape).value());
  return build.add(std::move(copy), out);
}

}  // namespace

namespace operators {

void resize(Call& call) {
  Builder& build = call.build;
  const Value& x = call.image(0);
  const bool upsample = call.node.operation == "Upsample";
  require(upsample == (call.opset == 9), "the operator is not in this opset");
  const Sampling sampling = read_sampling(call);
  const auto [images, channels, down, across] = read_stretches(call, x.shape());
  require(images.scale == 1 && channels.scale == 1, "only the last two axes can be resized");
  require(!upsample || std::min(down.scale, across.scale) >= 1, "a scale is less than 1");
  build.charge(4 * (down.out + across.out));
  auto layer = std::make_unique<Resampling>(
      sampling.linear ? Resampling::Kind::kBilinear : Resampling::Kind::kNearest, build.to_map(x),
      static_cast<int>(down.in), sampling.blends(down), sampling.blends(across));
  if (down.out == down.in && across.out == across.in) {
    require_shape(down.scale == 1 && across.scale == 1,
                  "a scale that keeps the size is not supported");
    return call.give(x);
  }
  call.give(
      build.add(std::move(layer), build.new_map({images.in, channels.in, down.out, across.out})));
}

void depth_to_space(Call& call) {
  const Shape in = call.image(0).shape();
  const std::int64_t block = read_block(call);
  const std::string mode = call.text("mode", "DCR");
  require(mode == "DCR" || mode == "CRD", "that mode is not supported");
  const std::int64_t channels = in[1] / (block * block);
  const Shape split = mode == "DCR" ? Shape{in[0], block, block, channels, in[2], in[3]}
                                    : Shape{in[0], channels, block, block, in[2], in[3]};
  const View from =
      call.build.to_view(call.build.reshaped(call.image(0), split))
          .permuted(mode == "DCR" ? Shape{0, 3, 4, 1, 5, 2} : Shape{0, 1, 4, 2, 5, 3});
  call.give(rearranged(call.build, from, {in[0], channels, in[2] * block, in[3] * block}));
}

void space_to_depth(Call& call) {
  const Shape in = call.image(0).shape();
  const std::int64_t block = read_block(call);
  const Shape split{in[0], in[1], in[2] / block, block, in[3] / block, block};
  const View from =
      call.build.to_view(call.build.reshaped(call.image(0), split)).permuted({0, 3, 5, 1, 2, 4});
  call.give(rearranged(call.build, from, {in[0], in[1] * block * block, split[2], split[4]}));
}

}  // namespace operators
}  // namespace edgert::engine
