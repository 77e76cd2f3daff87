#include "heads/values.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/half.h"
#include "base/text.h"
#include "edgert/error.h"

namespace edgert {
namespace {

Tensor rescaled(const Tensor& integers, double scale, double zero_point) {
  Tensor floats = integers.to_float32();
  float* values = floats.floats();
  const auto factor = static_cast<float>(scale);
  const auto zero = static_cast<float>(zero_point);
  std::transform(values, values + floats.size(), values,
                 [&](float value) { return (value - zero) * factor; });
  return floats;
}

}  // namespace

bool is_floating(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat16 || dtype == DType::kBfloat16 ||
         dtype == DType::kFloat64;
}

Tensor as_floats(const Tensor& tensor) {
  if (tensor.dtype() != DType::kFloat16) return tensor.to_float32();
  // Never destroyed, since a stream's worker may outlive the program's statics.
  static const auto* const kHalves = [] {
    auto* table = new std::vector<float>(1 << 16);
    for (int bits = 0; bits < 1 << 16; ++bits) (*table)[bits] = half_to_float(bits);
    return table;
  }();
  Tensor floats(DType::kFloat32, tensor.shape());
  const auto* halves = static_cast<const std::uint16_t*>(tensor.data());
  std::transform(halves, halves + tensor.size(), floats.floats(),
                 [table = kHalves->data()](std::uint16_t bits) { return table[bits]; });
  return floats;
}

Tensor dequantized(const Tensor& tensor, const HeadOptions& options, std::size_t position) {
  if (options.quant_scale.empty() || is_floating(tensor.dtype())) return tensor;
  const auto own = [&](const std::vector<double>& values) {
    return values.empty() ? 0 : values[values.size() == 1 ? 0 : position];
  };
  return rescaled(tensor, own(options.quant_scale), own(options.zero_point));
}

Tensor scaled_bytes(const Tensor& tensor) {
  return rescaled(tensor, 1.0 / 255, tensor.dtype() == DType::kInt8 ? -128 : 0);
}

void refuse_nan(std::string_view head) {
  throw ModelError(
      concat(head, ": the output holds NaN or infinity; check the model and its recipe"));
}

}  // namespace edgert
