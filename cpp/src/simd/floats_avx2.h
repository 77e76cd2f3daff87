// For floats.h.
#pragma once

#include <immintrin.h>

namespace edgert::simd::floats {

using Floats = __m256;
constexpr int kLanes = 8;
constexpr int kRegisters = 16;

static EDGERT_INLINE Floats splat(float value) { return _mm256_set1_ps(value); }
static EDGERT_INLINE Floats load(const float* from) { return _mm256_loadu_ps(from); }
static EDGERT_INLINE Floats load_halves(const std::uint16_t* from) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
}
static EDGERT_INLINE void store(float* to, Floats v) { _mm256_storeu_ps(to, v); }
static EDGERT_INLINE Floats mul_add(Floats a, Floats b, Floats c) {
  return _mm256_fmadd_ps(a, b, c);
}
// Made afresh, since clearing a register costs less than copying one.
static EDGERT_INLINE Floats zeros() {
  Floats value;
  asm volatile("vxorps %x0, %x0, %x0" : "=x"(value));
  return value;
}
// Left to choose among the instruction's three forms, g++ moves sums around and spills them.
static EDGERT_INLINE void accumulate(Floats& sum, Floats a, Floats b) {
  Floats value = sum;
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(value) : "v"(a), "v"(b));
  sum = value;
}
static EDGERT_INLINE Floats larger(Floats a, Floats b) { return _mm256_max_ps(a, b); }
static EDGERT_INLINE Floats smaller(Floats a, Floats b) { return _mm256_min_ps(a, b); }
static EDGERT_INLINE Floats in_order(Floats v) {
  asm volatile("" : "+x"(v));
  return v;
}

}  // namespace edgert::simd::floats
