// Elementwise arithmetic. On maps it becomes layers that the passes can fuse.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "backends/engine/layers/fusable.h"
#include "backends/engine/layers/tensors.h"
#include "backends/engine/operators/call.h"

namespace edgert::engine {
namespace {

// The ways in which a graph's tensor can be a map.
enum class Form { kNchw, kNhwc, kMatrix };

View as_nchw(const View& view, Form form) {
  if (form == Form::kNhwc) return view.permuted({0, 3, 1, 2});
  return form == Form::kMatrix ? view.reshaped({view.shape[0], view.shape[1], 1, 1}).value() : view;
}

Value as_nchw(Builder& build, const Value& value, Form form) {
  return form == Form::kNchw ? value : as_nchw(build.to_view(value), form);
}

std::optional<Form> form_of(const Builder& build, const Value& value) {
  if (value.is_scattered()) return value.rank() == 4 ? std::optional(Form::kNchw) : std::nullopt;
  for (const Form form : {Form::kNchw, Form::kNhwc, Form::kMatrix}) {
    if (value.rank() == (form == Form::kMatrix ? 2 : 4) &&
        build.find_map(as_nchw(value.view, form)))
      return form;
  }
  return std::nullopt;
}

Value add_in_form(Builder& build, std::unique_ptr<Layer> layer, const Shape& nchw, Form form) {
  const View map = build.add(std::move(layer), build.new_map(nchw)).view;
  if (form == Form::kNhwc) return map.permuted({0, 2, 3, 1});
  return form == Form::kMatrix ? map.reshaped({nchw[0], nchw[1]}).value() : map;
}

// The map that `image` is, but for channels of zeros at its end.
std::optional<Map> without_zeros(Builder& build, const Value& image) {
  std::vector<Channel> channels = image.channels;
  while (!channels.empty() && channels.back().buffer == build.zeros().buffer) channels.pop_back();
  if (channels.empty()) return std::nullopt;
  Shape shape = image.shape();
  shape[1] = static_cast<std::int64_t>(channels.size());
  return build.find_map(build.from_channels(shape, std::move(channels)));
}

// Unset unless `constant` has one finite value for each channel of `x`.
std::optional<Value> with_constant(Builder& build, Arithmetic how, const Value& x,
                                   const Value& constant) {
  const std::optional<Form> form = form_of(build, x);
  if (!form || how == Arithmetic::kMax || how == Arithmetic::kMin) return std::nullopt;
  View each = as_nchw(constant.view.broadcast(x.shape()), *form);
  for (const int axis : {0, 2, 3}) {
    if (each.shape[axis] > 1 && each.steps[axis] != 0) return std::nullopt;
    each.shape[axis] = 1;
  }
  std::vector<float> values;
  for (const double given : build.numbers(each)) {
    const auto value = static_cast<float>(how == Arithmetic::kDiv ? 1 / given : given);
    if (!std::isnormal(value) && (value != 0 || how == Arithmetic::kDiv)) return std::nullopt;
    values.push_back(how == Arithmetic::kSub ? -value : value);
  }
  const Value image = as_nchw(build, x, *form);
  auto layer = std::make_unique<Pointwise>(build.to_map(image));
  if (how == Arithmetic::kPrelu) {
    layer->activation = {{Curve::kLeaky}, std::move(values), {}};
  } else {
    (how == Arithmetic::kAdd || how == Arithmetic::kSub ? layer->shift : layer->scale) =
        std::move(values);
  }
  return add_in_form(build, std::move(layer), image.shape(), *form);
}

// `a` has the shape of the result.
std::optional<Value> between_maps(Builder& build, Arithmetic how, const Value& a, const Value& b) {
  std::optional<Form> form = form_of(build, a);
  if (!form && a.shape() == b.shape()) form = form_of(build, b);
  if (!form || a.rank() != b.rank()) return std::nullopt;
  Value first = as_nchw(build, a, *form);
  Value second = as_nchw(build, b, *form);
  const Shape shape = first.shape();
  if (how == Arithmetic::kAdd && second.shape() == shape) {
    if (without_zeros(build, first)) std::swap(first, second);
    auto layer = std::make_unique<Pointwise>(build.to_map(first));
    layer->residual = without_zeros(build, second);
    if (!layer->residual) layer->residual = build.to_map(second);
    return add_in_form(build, std::move(layer), shape, *form);
  }
  auto kind = Combination::Second::kSameShape;
  if (second.shape() != shape) {
    const bool one_pixel = second.shape() == Shape{shape[0], shape[1], 1, 1};
    if (!one_pixel && second.shape() != Shape{shape[0], 1, shape[2], shape[3]}) return std::nullopt;
    kind = one_pixel ? Combination::Second::kOnePixel : Combination::Second::kOneChannel;
  }
  const Map left = build.to_map(first);
  return add_in_form(build, std::make_unique<Combination>(how, left, build.to_map(second), kind),
                     shape, *form);
}

Value fold_arithmetic(Builder& build, Arithmetic how, const Value& a, const Value& b) {
  constexpr double (*kFolds[])(double, double) = {
      [](double x, double y) { return x + y; },
      [](double x, double y) { return x - y; },
      [](double x, double y) { return x * y; },
      [](double x, double y) { return x / y; },
      [](double x, double y) { return x > y || std::isnan(x) ? x : y; },
      [](double x, double y) { return x < y || std::isnan(x) ? x : y; },
      [](double x, double y) { return x > 0 ? x : x * y; }};
  return fold(build, a, b, build.dtype(a), kFolds[static_cast<int>(how)]);
}

void give_combined(Call& call, Arithmetic how, std::size_t inputs) {
  Value result = call.any(0);
  for (std::size_t i = 1; i < inputs; ++i) result = combine(call.build, how, result, call.any(i));
  call.give(result);
}

}  // namespace

Value combine(Builder& build, Arithmetic how, Value a, Value b) {
  if (build.is_constant(a) && build.is_constant(b)) return fold_arithmetic(build, how, a, b);
  require(build.dtype(a) == build.dtype(b), "only float32 is supported");
  const Shape shape = common_shape(a.shape(), b.shape());
  require_shape(count_of(shape) > 0, "a tensor is empty");
  const bool commutes =
      how != Arithmetic::kSub && how != Arithmetic::kDiv && how != Arithmetic::kPrelu;
  if (commutes && (build.is_constant(a) || a.shape() != shape)) std::swap(a, b);
  if (a.shape() == shape && !build.is_constant(a)) {
    const std::optional<Value> on_maps =
        build.is_constant(b) ? with_constant(build, how, a, b) : between_maps(build, how, a, b);
    if (on_maps) return *on_maps;
  }
  const View first = build.to_view(a).broadcast(shape);
  const View second = build.to_view(b).broadcast(shape);
  const View out =
      build.new_buffer_in_order(shape, (a.shape() == shape ? first : second).memory_order());
  return build.add(std::make_unique<TensorArithmetic>(how, first, second, out), out);
}

Value through_curve(Builder& build, const Value& x, const CurveSpec& spec) {
  if (build.is_constant(x) && (spec.curve == Curve::kRelu || spec.curve == Curve::kClamp)) {
    const Value floored = combine(build, Arithmetic::kMax, x, build.scalar(spec.low));
    return spec.curve == Curve::kRelu
               ? floored
               : combine(build, Arithmetic::kMin, floored, build.scalar(spec.high));
  }
  if (const std::optional<Form> form = form_of(build, x)) {
    const Value image = as_nchw(build, x, *form);
    auto layer = std::make_unique<Pointwise>(build.to_map(image));
    layer->activation.spec = spec;
    return add_in_form(build, std::move(layer), image.shape(), *form);
  }
  const View view = build.to_view(x);
  const Shape order = view.memory_order();
  auto layer = std::make_unique<TensorCurve>(spec, build.to_dense(view.permuted(order)));
  return build.add(std::move(layer), build.new_buffer_in_order(view.shape, order));
}

namespace operators {

void add(Call& call) { give_combined(call, Arithmetic::kAdd, 2); }
void sub(Call& call) { give_combined(call, Arithmetic::kSub, 2); }
void mul(Call& call) { give_combined(call, Arithmetic::kMul, 2); }
void div(Call& call) { give_combined(call, Arithmetic::kDiv, 2); }
void sum(Call& call) { give_combined(call, Arithmetic::kAdd, call.node.inputs.size()); }
void max(Call& call) { give_combined(call, Arithmetic::kMax, call.node.inputs.size()); }
void min(Call& call) { give_combined(call, Arithmetic::kMin, call.node.inputs.size()); }

void neg(Call& call) {
  const Value minus_one = call.build.constant(call.build.dtype(call.any(0)), {}, {-1});
  call.give(combine(call.build, Arithmetic::kMul, call.any(0), minus_one));
}

void pow(Call& call) {
  require(call.number(1) == 2 && call.any(1).rank() <= call.any(0).rank(),
          "only squares are supported");
  call.give(combine(call.build, Arithmetic::kMul, call.any(0), call.any(0)));
}

void batch_normalization(Call& call) {
  Builder& build = call.build;
  const Value& x = call.floats(0);
  const double epsilon = call.real("epsilon", 1e-5F);
  call.real("momentum", 0);  // Only for training.
  require(!call.flag("training_mode", 0) && call.node.outputs.size() == 1,
          "training is not supported");
  require(x.rank() >= 2, "the input has no channels");
  const auto statistic = [&](std::size_t input) {
    require_shape(call.floats(input).shape() == Shape{x.shape()[1]},
                  "the statistics do not fit the channels");
    return build.numbers(call.floats(input));
  };
  std::vector<double> scale = statistic(1);
  std::vector<double> shift = statistic(2);
  const std::vector<double> mean = statistic(3);
  const std::vector<double> variance = statistic(4);
  for (std::size_t i = 0; i < scale.size(); ++i) {
    scale[i] /= std::sqrt(variance[i] + epsilon);
    shift[i] -= mean[i] * scale[i];
  }
  Shape shape(x.rank() - 1, 1);
  shape[0] = x.shape()[1];
  const Value scaled =
      combine(build, Arithmetic::kMul, x, build.constant(DType::kFloat32, shape, scale));
  call.give(
      combine(build, Arithmetic::kAdd, scaled, build.constant(DType::kFloat32, shape, shift)));
}

}  // namespace operators
}  // namespace edgert::engine
