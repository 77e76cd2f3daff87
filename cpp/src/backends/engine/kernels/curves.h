// Activations that take a pass of their own. A NaN stays a NaN in each.
#pragma once

#include "backends/engine/kernels/ending.h"

namespace edgert::engine {

static EDGERT_INLINE Floats clamped(Floats x, float low, float high) {
  return smaller(splat(high), larger(splat(low), x));
}

// The same on the integer units, for a `low` below 0 and a `high` above it. A NaN is lost.
static EDGERT_INLINE Floats clamped_as_bits(Floats x, float low, float high) {
  const Bits lowest = to_bits(splat(low));
  const auto highest = reinterpret_cast<Ints>(splat(high));
  const Bits bits = to_bits(x);
  const auto raised = reinterpret_cast<Ints>(bits < lowest ? bits : lowest);
  return reinterpret_cast<Floats>(raised < highest ? raised : highest);
}

// e^(kSign * x) = mantissa * 2^n, to within 2e-7 of itself. Each x becomes its mantissa, and
// `biased` has n + 127 in its low bits. Several vectors go through each step together, since one
// alone is a longer chain than the processor looks past.
template <int kSign, int kCount>
static EDGERT_INLINE void exponential(Floats (&x)[kCount], Bits (&biased)[kCount]) {
  constexpr float kLog2e = 1.44269504F;
  constexpr float kLn2 = 0.693147181F;
  constexpr float kRounder = 0x1.8p23F + 127;  // Adding it leaves no bits for a fraction.
  // A minimax fit of e^r for |r| <= ln(2) / 2.
  constexpr float kFit[] = {kSign * 8.2903147e-3F, 4.1897930e-2F,         kSign * 1.6667636e-1F,
                            4.9999149e-1F,         kSign * 9.9999971e-1F, 1};
  Floats r[kCount];
  EDGERT_FOR(i, kCount)
  biased[i] = to_bits(in_order(mul_add(x[i], splat(kSign * kLog2e), splat(kRounder))));
  EDGERT_FOR(i, kCount) {
    r[i] = in_order(mul_add(from_bits(biased[i]) - splat(kRounder), splat(-kSign * kLn2), x[i]));
    x[i] = splat(kFit[0]);
  }
  EDGERT_FOR(term, 5) {
    EDGERT_FOR(i, kCount) x[i] = in_order(mul_add(x[i], r[i], splat(kFit[term + 1])));
  }
}

template <Curve kCurve, int kCount>
static EDGERT_INLINE void curve_vectors(const CurveSpec& spec, const float* in, float* out) {
  constexpr bool kIsLogistic =
      kCurve == Curve::kSigmoid || kCurve == Curve::kSilu || kCurve == Curve::kTanh;
  Floats y[kCount];
  Bits biased[kCount];
  EDGERT_FOR(i, kCount) {
    const Floats x = load(in + i * kLanes);
    if constexpr (kCurve == Curve::kRelu) y[i] = larger(splat(spec.low), x);
    if constexpr (kCurve == Curve::kClamp) y[i] = clamped(x, spec.low, spec.high);
    if constexpr (kCurve == Curve::kGate)
      y[i] = x * clamped(mul_add(x, splat(spec.gain), splat(spec.bias)), spec.low, spec.high);
    if constexpr (kCurve == Curve::kExp) y[i] = clamped(x, -110, 90);
    // At the lower limit n is 128, which reads as infinity.
    if constexpr (kCurve == Curve::kSigmoid) y[i] = clamped(x, -88.7F, 80);
    if constexpr (kCurve == Curve::kSilu) y[i] = clamped_as_bits(x, -88.7F, 80);
    if constexpr (kCurve == Curve::kTanh) y[i] = clamped(x + x, -88.7F, 80);
  }
  if constexpr (kIsLogistic || kCurve == Curve::kExp) exponential<kIsLogistic ? -1 : 1>(y, biased);
  EDGERT_FOR(i, kCount) {
    const Floats x = load(in + i * kLanes);
    if constexpr (kIsLogistic) y[i] = mul_add(y[i], from_bits(biased[i] << 23), splat(1));
    if constexpr (kCurve == Curve::kSigmoid) y[i] = splat(1) / y[i];
    if constexpr (kCurve == Curve::kSilu) y[i] = x / y[i];
    if constexpr (kCurve == Curve::kTanh) {
      // The quotient loses the digits of a small result, which the series keeps.
      const Floats square = x * x;
      Floats series = mul_add(square, splat(-17.0F / 315), splat(2.0F / 15));
      series = mul_add(square, series, splat(-1.0F / 3));
      y[i] = square < splat(0.0625F) ? mul_add(x * square, series, x) : splat(2) / y[i] - splat(1);
    }
    if constexpr (kCurve == Curve::kExp) {
      // 2^n in two factors, so that results overflow and underflow where they should.
      const Bits both = (biased[i] + 127) & 0x1ff;
      const Bits half = both >> 1;
      y[i] = y[i] * from_bits(half << 23) * from_bits((both - half) << 23);
    }
    store(out + i * kLanes, y[i]);
  }
}

template <Curve kCurve>
static void curve_loop(const CurveSpec spec, const float* in, float* out, std::ptrdiff_t count) {
  constexpr int kBlock = 4 * kLanes;
  std::ptrdiff_t i = 0;
  for (; i + kBlock <= count; i += kBlock) curve_vectors<kCurve, 4>(spec, in + i, out + i);
  for (; i + kLanes <= count; i += kLanes) curve_vectors<kCurve, 1>(spec, in + i, out + i);
  if (i == count) return;
  float last[kLanes] = {};
  __builtin_memcpy(last, in + i, (count - i) * sizeof(float));
  curve_vectors<kCurve, 1>(spec, last, last);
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
