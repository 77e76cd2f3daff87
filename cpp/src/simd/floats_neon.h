// For floats.h.
#pragma once

#include <arm_neon.h>

namespace edgert::simd::floats {

using Floats = float32x4_t;
constexpr int kLanes = 4;
constexpr int kRegisters = 32;

static EDGERT_INLINE Floats splat(float value) { return vdupq_n_f32(value); }
static EDGERT_INLINE Floats load(const float* from) { return vld1q_f32(from); }
static EDGERT_INLINE Floats load_halves(const std::uint16_t* from) {
  return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}
static EDGERT_INLINE void store(float* to, Floats v) { vst1q_f32(to, v); }
static EDGERT_INLINE Floats mul_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
static EDGERT_INLINE Floats zeros() { return Floats{}; }
static EDGERT_INLINE void accumulate(Floats& sum, Floats a, Floats b) {
  Floats value = mul_add(a, b, sum);
  asm volatile("" : "+w"(value));
  sum = value;
}
static EDGERT_INLINE Floats larger(Floats a, Floats b) { return vmaxq_f32(a, b); }
static EDGERT_INLINE Floats smaller(Floats a, Floats b) { return vminq_f32(a, b); }
static EDGERT_INLINE Floats in_order(Floats v) {
  asm volatile("" : "+w"(v));
  return v;
}

}  // namespace edgert::simd::floats
