#include "backends/ort/probe_model.h"

#include <initializer_list>
#include <string_view>

#include "base/protobuf.h"

// Each bare number here is a field's number in onnx.proto.
namespace edgert::ort {
namespace {

using protobuf::nested;
using protobuf::number;

constexpr int kFloat = 1;
constexpr int kByte = 2;

std::string value_info(std::string_view name) {
  std::string shape;
  for (const std::int64_t side : kProbeShape) shape += nested(1, number(1, side));
  return nested(1, name) + nested(2, nested(1, number(1, kFloat) + nested(2, shape)));
}

template <typename Value>
std::string constant(std::string_view name, int rank, Value value) {
  std::string tensor;
  for (int axis = 0; axis < rank; ++axis) tensor += number(1, 1);
  tensor += number(2, sizeof(Value) == 1 ? kByte : kFloat) + nested(8, name) +
            nested(9, {reinterpret_cast<const char*>(&value), sizeof(value)});
  return nested(5, tensor);
}

std::string node(std::string_view operation, std::initializer_list<std::string_view> inputs,
                 std::string_view output) {
  std::string fields;
  for (const std::string_view input : inputs) fields += nested(1, input);
  return nested(1, fields + nested(2, output) + nested(3, output) + nested(4, operation));
}

std::string quantized_body() {
  return node("QuantizeLinear", {"x", "scale", "zero"}, "x_levels") +
         node("DequantizeLinear", {"x_levels", "scale", "zero"}, "x_rounded") +
         node("DequantizeLinear", {"gain_levels", "scale", "zero"}, "gain") +
         node("Conv", {"x_rounded", "gain"}, "product") +
         node("QuantizeLinear", {"product", "scale", "zero"}, "y_levels") +
         node("DequantizeLinear", {"y_levels", "scale", "zero"}, "y") + constant("scale", 0, 1.0F) +
         constant("zero", 0, std::uint8_t{0}) +
         constant("gain_levels", 4, static_cast<std::uint8_t>(kProbeGain));
}

}  // namespace

std::string probe_model(bool quantized) {
  constexpr int kIrVersion = 8;
  constexpr int kOpset = 13;
  const std::string body = quantized
                               ? quantized_body()
                               : node("Conv", {"x", "gain"}, "y") + constant("gain", 4, kProbeGain);
  const std::string graph =
      body + nested(2, "probe") + nested(11, value_info("x")) + nested(12, value_info("y"));
  return number(1, kIrVersion) + nested(7, graph) + nested(8, number(2, kOpset));
}

}  // namespace edgert::ort
