// What an operator sees of its node. An input or attribute that it does not ask for refuses the
// node, so nothing is ever ignored.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/engine/operators/builder.h"

namespace edgert::engine {

class Call {
 public:
  // An input that is left out is null.
  Call(Builder& builder, const Graph& graph, const Node& of, std::vector<const Value*> inputs);

  bool has(std::size_t input) const { return input < inputs_.size() && inputs_[input] != nullptr; }
  const Value& any(std::size_t input);
  const Value& floats(std::size_t input);  // Float32, and not empty.
  const Value& image(std::size_t input);   // The same, with four axes.
  Shape integers(std::size_t input) { return build.integers(any(input)); }
  double number(std::size_t input);  // Of a constant with one element.

  bool has(std::string_view attribute) const;
  std::int64_t integer(std::string_view name, std::int64_t otherwise);
  bool flag(std::string_view name, int otherwise);
  float real(std::string_view name, float otherwise);
  std::string text(std::string_view name, const char* otherwise);
  std::optional<Shape> list(std::string_view name);
  std::optional<std::vector<float>> reals(std::string_view name);
  std::optional<Tensor> tensor(std::string_view name);
  // An attribute that became an input in opset `since`.
  std::optional<Shape> list_or_input(std::string_view name, int since, std::size_t input);

  // The node's next output.
  void give(Value value);
  // Returns the outputs. Refuses if anything has not been asked for.
  std::vector<Value> finish();

  Builder& build;
  const Node& node;
  const std::int64_t opset;

 private:
  const Attribute* find(std::string_view name, Attribute::Type type);

  const Graph& graph_;
  const std::vector<const Value*> inputs_;
  std::vector<bool> inputs_read_;
  std::vector<bool> attributes_read_;
  std::vector<Value> outputs_;
};

// From an axis that may count from the end. Refuses one that is out of range.
int checked_axis(std::int64_t axis, int rank);

// What operators share. In constants.cpp:
std::vector<double> spread(Builder& build, const Value& constant, const Shape& shape);
Value fold(Builder& build, const Value& x, double (*how)(double));
Value fold(Builder& build, const Value& a, const Value& b, DType dtype,
           double (*how)(double, double));
// In arithmetic.cpp:
Value combine(Builder& build, Arithmetic how, Value a, Value b);
Value through_curve(Builder& build, const Value& x, const CurveSpec& spec);
// In activations.cpp, for ONNX Runtime's fused nodes:
Value activate(Builder& build, const Value& x, const std::string& name,
               const std::vector<float>& parameters);
// In pieces.cpp:
Value slice_of(Builder& build, const Value& x, int axis, std::int64_t start, std::int64_t count,
               std::int64_t step = 1);
Value joined(Builder& build, const std::vector<Value>& parts, int axis);
// In pool.cpp. The attributes of a window over `image`; `pads` are more padding, as in ZeroPadding.
enum class Rounding { kDown, kUp };
std::array<Axis, 2> read_window_axes(Call& call, const Shape& image, const Shape& kernel,
                                     std::array<std::int64_t, 4> pads, Rounding rounding);
// `count` small numbers, each at least `least`, which is also what they are if left out.
Shape read_sizes(Call& call, const char* name, std::size_t count, std::int64_t least);

}  // namespace edgert::engine
