// For floats.h. With 16 lanes it stands in for AVX-512 in tests, and so claims as many registers.
#pragma once

#include "base/half.h"

namespace edgert::simd::floats {

constexpr int kLanes = EDGERT_PORTABLE_LANES;
constexpr int kRegisters = kLanes == 16 ? 32 : 16;
using Floats = float __attribute__((vector_size(kLanes * sizeof(float))));

static EDGERT_INLINE Floats splat(float value) { return value - Floats{}; }
static EDGERT_INLINE Floats load(const float* from) {
  Floats v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}
static EDGERT_INLINE Floats load_halves(const std::uint16_t* from) {
  Floats all{};
  for (int i = 0; i < kLanes; ++i) all[i] = half_to_float(from[i]);
  return all;
}
static EDGERT_INLINE void store(float* to, Floats v) { __builtin_memcpy(to, &v, sizeof v); }
static EDGERT_INLINE Floats mul_add(Floats a, Floats b, Floats c) { return a * b + c; }
static EDGERT_INLINE Floats zeros() { return Floats{}; }
static EDGERT_INLINE void accumulate(Floats& sum, Floats a, Floats b) { sum = mul_add(a, b, sum); }
static EDGERT_INLINE Floats larger(Floats a, Floats b) { return a > b ? a : b; }
static EDGERT_INLINE Floats smaller(Floats a, Floats b) { return a < b ? a : b; }
static EDGERT_INLINE Floats in_order(Floats v) { return v; }

}  // namespace edgert::simd::floats
