// IEEE half precision in portable C++17, which has no type for it.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

namespace edgert {

// Rounds to nearest even, as the processors' own conversions do.
inline std::uint16_t float_to_half(float value) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  const std::uint32_t sign = (bits >> 16) & 0x8000;
  const float magnitude = std::abs(value);
  if (std::isnan(value)) return sign | 0x7e00;
  if (magnitude >= 65520.0F) return sign | 0x7c00;
  if (magnitude < 0x1p-14F) return sign | std::lrint(magnitude * 0x1p24F);
  const std::uint32_t rebiased = (bits & 0x7fffffff) - ((127 - 15) << 23);
  return sign | ((rebiased + 0xfff + ((rebiased >> 13) & 1)) >> 13);
}

inline float half_to_float(std::uint16_t half) {
  using Limits = std::numeric_limits<float>;
  const int exponent = (half >> 10) & 0x1f;
  const auto fraction = static_cast<float>(half & 0x3ff);
  float magnitude =
      exponent == 0 ? fraction * 0x1p-24F : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0x1f) magnitude = fraction == 0 ? Limits::infinity() : Limits::quiet_NaN();
  return (half & 0x8000) != 0 ? -magnitude : magnitude;
}

}  // namespace edgert
