// Activations that take a pass of their own. A NaN stays a NaN in each.
#pragma once

#include "backends/engine/kernels/ending.h"

namespace edgert::engine {

static EDGERT_INLINE Floats clamped(Floats x, float low, float high) {
  return smaller(splat(high), larger(splat(low), x));
}

// e^(kSign * x) = mantissa * 2^n, to within 2e-7 of itself.
struct Exponential {
  Floats mantissa;
  Bits biased;  // n + 127 in the low bits.
};

template <int kSign>
static EDGERT_INLINE Exponential exponential(Floats x) {
  constexpr float kLog2e = 1.44269504F;
  constexpr float kLn2 = 0.693147181F;
  constexpr float kRounder = 0x1.8p23F + 127;  // Adding it leaves no bits for a fraction.
  const Floats rounded = mul_add(x, splat(kSign * kLog2e), splat(kRounder));
  const Floats r = mul_add(rounded - splat(kRounder), splat(-kSign * kLn2), x);
  // A minimax fit of e^r for |r| <= ln(2) / 2.
  Floats sum = mul_add(splat(kSign * 8.2903147e-3F), r, splat(4.1897930e-2F));
  sum = mul_add(sum, r, splat(kSign * 1.6667636e-1F));
  sum = mul_add(sum, r, splat(4.9999149e-1F));
  sum = mul_add(sum, r, splat(kSign * 9.9999971e-1F));
  return {mul_add(sum, r, splat(1)), to_bits(rounded)};
}

// 1 + e^-x. At the lower limit n is 128, which reads as infinity.
static EDGERT_INLINE Floats one_plus_exp_of_minus(Floats x) {
  const Exponential e = exponential<-1>(clamped(x, -88.7F, 80));
  return mul_add(e.mantissa, from_bits(e.biased << 23), splat(1));
}

static EDGERT_INLINE Floats exp_of(Floats x) {
  const Exponential e = exponential<1>(clamped(x, -110, 90));
  // 2^n in two factors, so that results overflow and underflow where they should.
  const Bits both = (e.biased + 127) & 0x1ff;
  const Bits half = both >> 1;
  return e.mantissa * from_bits(half << 23) * from_bits((both - half) << 23);
}

static EDGERT_INLINE Floats tanh_of(Floats x) {
  const Floats far = splat(2) / one_plus_exp_of_minus(x + x) - splat(1);
  // That loses the digits of a small result, which the series keeps.
  const Floats square = x * x;
  Floats series = mul_add(square, splat(-17.0F / 315), splat(2.0F / 15));
  series = mul_add(square, series, splat(-1.0F / 3));
  return square < splat(0.0625F) ? mul_add(x * square, series, x) : far;
}

template <Curve kCurve>
static EDGERT_INLINE Floats curve_of(const CurveSpec& spec, Floats x) {
  if constexpr (kCurve == Curve::kRelu) return larger(splat(spec.low), x);
  if constexpr (kCurve == Curve::kClamp) return clamped(x, spec.low, spec.high);
  if constexpr (kCurve == Curve::kGate)
    return x * clamped(mul_add(x, splat(spec.gain), splat(spec.bias)), spec.low, spec.high);
  if constexpr (kCurve == Curve::kSigmoid) return splat(1) / one_plus_exp_of_minus(x);
  if constexpr (kCurve == Curve::kSilu) return x / one_plus_exp_of_minus(x);
  if constexpr (kCurve == Curve::kTanh) return tanh_of(x);
  if constexpr (kCurve == Curve::kExp) return exp_of(x);
}

template <Curve kCurve>
static void curve_loop(const CurveSpec spec, const float* in, float* out, std::ptrdiff_t count) {
  std::ptrdiff_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(out + i, curve_of<kCurve>(spec, load(in + i)));
  if (i == count) return;
  float last[kLanes] = {};
  __builtin_memcpy(last, in + i, (count - i) * sizeof(float));
  store(last, curve_of<kCurve>(spec, load(last)));
  __builtin_memcpy(out + i, last, (count - i) * sizeof(float));
}

static void apply_curve(const CurveSpec& spec, const float* in, float* out, std::ptrdiff_t count) {
  // clang-format off
  switch (spec.curve) {
    case Curve::kRelu: return curve_loop<Curve::kRelu>(spec, in, out, count);
    case Curve::kClamp: return curve_loop<Curve::kClamp>(spec, in, out, count);
    case Curve::kGate: return curve_loop<Curve::kGate>(spec, in, out, count);
    case Curve::kSigmoid: return curve_loop<Curve::kSigmoid>(spec, in, out, count);
    case Curve::kSilu: return curve_loop<Curve::kSilu>(spec, in, out, count);
    case Curve::kTanh: return curve_loop<Curve::kTanh>(spec, in, out, count);
    case Curve::kExp: return curve_loop<Curve::kExp>(spec, in, out, count);
    case Curve::kNone: case Curve::kLeaky: case Curve::kSlopes: return;
  }
  // clang-format on
}

}  // namespace edgert::engine
