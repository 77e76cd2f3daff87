// For floats.h.
#pragma once

#include <immintrin.h>

namespace edgert::simd::floats {

using Floats = __m256;
constexpr int kLanes = 8;
constexpr int kRegisters = 16;

static EDGERT_INLINE Floats splat(float value) { return _mm256_set1_ps(value); }
static EDGERT_INLINE Floats load(const float* from) { return _mm256_loadu_ps(from); }
static EDGERT_INLINE void store(float* to, Floats v) { _mm256_storeu_ps(to, v); }
static EDGERT_INLINE Floats mul_add(Floats a, Floats b, Floats c) {
  return _mm256_fmadd_ps(a, b, c);
}
static EDGERT_INLINE Floats larger(Floats a, Floats b) { return _mm256_max_ps(a, b); }
static EDGERT_INLINE Floats smaller(Floats a, Floats b) { return _mm256_min_ps(a, b); }

}  // namespace edgert::simd::floats
