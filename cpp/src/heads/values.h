// An output's elements as floats, whatever their type.
#pragma once

#include <cmath>
#include <string_view>

#include "edgert/head.h"

namespace edgert {

// Quantized and approximated activations overshoot 0 and 1 by up to this.
inline constexpr float kScoreSlack = 0.01F;

inline bool is_score(float value) { return value >= -kScoreSlack && value <= 1 + kScoreSlack; }
inline double sigmoid(double logit) { return 1 / (1 + std::exp(-logit)); }

bool is_floating(DType dtype);
// As Tensor::to_float32(), and quick for float16 too.
Tensor as_floats(const Tensor& tensor);
// The model's output number `position`, scaled if it holds integers and `options` say how.
Tensor dequantized(const Tensor& tensor, const HeadOptions& options, std::size_t position);
// 8-bit probabilities, whose type's range stands for 0 to 1.
Tensor scaled_bytes(const Tensor& tensor);

// Throws ModelError.
[[noreturn]] void refuse_nan(std::string_view head);

}  // namespace edgert
