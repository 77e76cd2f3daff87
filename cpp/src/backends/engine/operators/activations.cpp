#include <algorithm>
#include <cfloat>

#include "backends/engine/layers/tensors.h"
#include "backends/engine/operators/call.h"
#include "base/text.h"

namespace edgert::engine {

Value activate(Builder& build, const Value& x, const std::string& name,
               const std::vector<float>& parameters) {
  const auto is = [&](const char* other, std::size_t count) {
    return name == other && parameters.size() == count;
  };
  if (is("Relu", 0)) return through_curve(build, x, {Curve::kRelu});
  if (is("Sigmoid", 0)) return through_curve(build, x, {Curve::kSigmoid});
  if (is("Tanh", 0)) return through_curve(build, x, {Curve::kTanh});
  if (is("LeakyRelu", 1)) return combine(build, Arithmetic::kPrelu, x, build.scalar(parameters[0]));
  if (is("Clip", 2)) {
    require(parameters[0] <= parameters[1], "the limits are NaN or in the wrong order");
    return through_curve(build, x, {Curve::kClamp, parameters[0], parameters[1]});
  }
  if (is("HardSigmoid", 2)) {
    const Value scaled = combine(build, Arithmetic::kMul, x, build.scalar(parameters[0]));
    const Value shifted = combine(build, Arithmetic::kAdd, scaled, build.scalar(parameters[1]));
    return through_curve(build, shifted, {Curve::kClamp, 0, 1});
  }
  refuse("the activation " + in_quotes(name) + " is not supported with these parameters");
}

namespace operators {

void plain_activation(Call& call) {
  call.give(activate(call.build, call.floats(0), call.node.operation, {}));
}

void exp(Call& call) { call.give(through_curve(call.build, call.floats(0), {Curve::kExp})); }

void leaky_relu(Call& call) {
  call.give(activate(call.build, call.floats(0), "LeakyRelu", {call.real("alpha", 0.01F)}));
}

void prelu(Call& call) {
  const Value& x = call.floats(0);
  require_shape(common_shape(x.shape(), call.floats(1).shape()) == x.shape(),
                "the slopes do not fit the input");
  call.give(combine(call.build, Arithmetic::kPrelu, x, call.floats(1)));
}

void clip(Call& call) {
  if (call.opset >= 12 && call.build.dtype(call.any(0)) != DType::kFloat32) {  // A size.
    Value size = call.any(0);
    if (call.has(1)) size = combine(call.build, Arithmetic::kMax, size, call.any(1));
    return call.give(call.has(2) ? combine(call.build, Arithmetic::kMin, size, call.any(2)) : size);
  }
  const auto limit = [&](const char* name, std::size_t input, float otherwise) {
    if (call.opset < 11) return call.real(name, otherwise);
    if (!call.has(input)) return otherwise;
    call.floats(input);
    return static_cast<float>(call.number(input));
  };
  call.give(activate(call.build, call.floats(0), "Clip",
                     {limit("min", 1, -FLT_MAX), limit("max", 2, FLT_MAX)}));
}

void hard_sigmoid(Call& call) {
  call.give(activate(call.build, call.floats(0), "HardSigmoid",
                     {call.real("alpha", 0.2F), call.real("beta", 0.5F)}));
}

void hard_swish(Call& call) {
  call.give(through_curve(call.build, call.floats(0), {Curve::kGate, 0, 1, 1.0F / 6, 0.5F}));
}

void swish(Call& call) {
  const bool quick_gelu = !call.node.domain.empty();
  require(call.real("alpha", quick_gelu ? 1.702F : 1) == 1, "only an alpha of 1 is supported");
  call.give(through_curve(call.build, call.floats(0), {Curve::kSilu}));
}

void softmax(Call& call) {
  Builder& build = call.build;
  View x = build.to_view(call.floats(0));
  const Shape shape = x.shape;
  const int axis = checked_axis(call.integer("axis", call.opset < 13 ? 1 : -1), x.rank());
  // Before opset 13, all axes from `axis` on are taken together.
  const int last = call.opset < 13 ? x.rank() : axis + 1;
  Shape order = x.memory_order();
  std::stable_partition(order.begin(), order.end(),
                        [&](std::int64_t each) { return each < axis || each >= last; });
  x = build.to_dense(x.permuted(order));
  auto layer = std::make_unique<Softmax>(x, count_of({shape.begin() + axis, shape.begin() + last}));
  call.give(build.add(std::move(layer), build.new_buffer_in_order(shape, order)));
}

}  // namespace operators
}  // namespace edgert::engine
