#include "backends/engine/operators/call.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace edgert::engine {

Call::Call(Builder& builder, const Graph& graph, const Node& of, std::vector<const Value*> inputs)
    : build(builder),
      node(of),
      opset(graph.opset),
      graph_(graph),
      inputs_(std::move(inputs)),
      inputs_read_(inputs_.size()),
      attributes_read_(of.attributes.size()) {}

const Value& Call::any(std::size_t input) {
  require(has(input), "an input is missing");
  inputs_read_[input] = true;
  require(build.dtype(*inputs_[input]) != DType::kUint8, "an input's type is not supported");
  return *inputs_[input];
}

const Value& Call::floats(std::size_t input) {
  const Value& value = any(input);
  require(build.dtype(value) == DType::kFloat32, "only float32 is supported");
  require_shape(count_of(value.shape()) > 0, "a tensor is empty");
  return value;
}

const Value& Call::image(std::size_t input) {
  require(any(input).rank() == 4, "only two-dimensional images are supported");
  return floats(input);
}

double Call::number(std::size_t input) {
  require(count_of(any(input).shape()) == 1, "an input that must be one number is not");
  return build.numbers(any(input))[0];
}

bool Call::has(std::string_view attribute) const {
  return std::any_of(node.attributes.begin(), node.attributes.end(),
                     [&](const Attribute& each) { return each.name == attribute; });
}

const Attribute* Call::find(std::string_view name, Attribute::Type type) {
  for (std::size_t i = 0; i < node.attributes.size(); ++i) {
    const Attribute& each = node.attributes[i];
    if (each.name != name) continue;
    if (each.type != type) refuse("the attribute " + in_quotes(name) + " has the wrong type");
    attributes_read_[i] = true;
    return &each;
  }
  return nullptr;
}

std::int64_t Call::integer(std::string_view name, std::int64_t otherwise) {
  const Attribute* found = find(name, Attribute::kInt);
  return found != nullptr ? found->ints[0] : otherwise;
}

bool Call::flag(std::string_view name, int otherwise) {
  const std::int64_t value = integer(name, otherwise);
  if (value != 0 && value != 1) refuse("the attribute " + in_quotes(name) + " is not 0 or 1");
  return value == 1;
}

float Call::real(std::string_view name, float otherwise) {
  const Attribute* found = find(name, Attribute::kFloat);
  return found != nullptr ? found->floats[0] : otherwise;
}

std::string Call::text(std::string_view name, const char* otherwise) {
  const Attribute* found = find(name, Attribute::kText);
  return found != nullptr ? found->text : otherwise;
}

std::optional<Shape> Call::list(std::string_view name) {
  const Attribute* found = find(name, Attribute::kInts);
  return found != nullptr ? std::optional(found->ints) : std::nullopt;
}

std::optional<std::vector<float>> Call::reals(std::string_view name) {
  const Attribute* found = find(name, Attribute::kFloats);
  return found != nullptr ? std::optional(found->floats) : std::nullopt;
}

std::optional<Tensor> Call::tensor(std::string_view name) {
  const Attribute* found = find(name, Attribute::kTensor);
  if (found == nullptr) return std::nullopt;
  const Tensor& value = graph_.tensors[found->ints[0]];
  require(value.dtype() != DType::kUint8, "the value's type is not supported");
  return value;
}

std::optional<Shape> Call::list_or_input(std::string_view name, int since, std::size_t input) {
  if (opset < since) return list(name);
  return has(input) ? std::optional(integers(input)) : std::nullopt;
}

void Call::give(Value value) {
  require_shape(count_of(value.shape()) > 0 || build.is_constant(value), "a tensor is empty");
  build.charge(static_cast<std::int64_t>(value.channels.size() * sizeof(Channel) / sizeof(float)));
  outputs_.push_back(std::move(value));
}

std::vector<Value> Call::finish() {
  for (std::size_t i = 0; i < attributes_read_.size(); ++i) {
    if (!attributes_read_[i])
      refuse("the attribute " + in_quotes(node.attributes[i].name) + " is not supported");
  }
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (has(i) && !inputs_read_[i])
      refuse("the input " + in_quotes(node.inputs[i]) + " is not supported");
  }
  require(outputs_.size() <= node.outputs.size(), "an output is missing");
  return std::move(outputs_);
}

int checked_axis(std::int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "an axis is out of range");
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace edgert::engine
