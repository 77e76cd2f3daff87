// For floats.h.
#pragma once

#include <immintrin.h>

namespace edgert::simd::floats {

using Floats = __m512;
constexpr int kLanes = 16;
constexpr int kRegisters = 32;

static EDGERT_INLINE Floats splat(float value) { return _mm512_set1_ps(value); }
static EDGERT_INLINE Floats load(const float* from) { return _mm512_loadu_ps(from); }
static EDGERT_INLINE Floats load_halves(const std::uint16_t* from) {
  return _mm512_maskz_cvtph_ps(0xffff, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)));
}
static EDGERT_INLINE void store(float* to, Floats v) { _mm512_storeu_ps(to, v); }
static EDGERT_INLINE Floats mul_add(Floats a, Floats b, Floats c) {
  return _mm512_fmadd_ps(a, b, c);
}
// Made afresh, since clearing a register costs less than copying one.
static EDGERT_INLINE Floats zeros() {
  Floats value;
  asm volatile("vpxord %0, %0, %0" : "=v"(value));
  return value;
}
// Left to choose among the instruction's three forms, g++ moves sums around and spills them.
static EDGERT_INLINE void accumulate(Floats& sum, Floats a, Floats b) {
  Floats value = sum;
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(value) : "v"(a), "v"(b));
  sum = value;
}
// With a mask of all lanes, since g++ 12 warns of an unset variable in the plain forms.
static EDGERT_INLINE Floats larger(Floats a, Floats b) { return _mm512_maskz_max_ps(0xffff, a, b); }
static EDGERT_INLINE Floats smaller(Floats a, Floats b) {
  return _mm512_maskz_min_ps(0xffff, a, b);
}
static EDGERT_INLINE Floats in_order(Floats v) {
  asm volatile("" : "+v"(v));
  return v;
}

}  // namespace edgert::simd::floats
