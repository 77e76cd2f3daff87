// For floats.h.
#pragma once

#include <immintrin.h>

namespace edgert::simd::floats {

using Floats = __m512;
constexpr int kLanes = 16;
constexpr int kRegisters = 32;

static EDGERT_INLINE Floats splat(float value) { return _mm512_set1_ps(value); }
static EDGERT_INLINE Floats load(const float* from) { return _mm512_loadu_ps(from); }
static EDGERT_INLINE void store(float* to, Floats v) { _mm512_storeu_ps(to, v); }
static EDGERT_INLINE Floats mul_add(Floats a, Floats b, Floats c) {
  return _mm512_fmadd_ps(a, b, c);
}
// With a mask of all lanes, since g++ 12 warns of an unset variable in the plain forms.
static EDGERT_INLINE Floats larger(Floats a, Floats b) { return _mm512_maskz_max_ps(0xffff, a, b); }
static EDGERT_INLINE Floats smaller(Floats a, Floats b) {
  return _mm512_maskz_min_ps(0xffff, a, b);
}

}  // namespace edgert::simd::floats
