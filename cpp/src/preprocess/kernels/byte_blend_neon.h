// The inner loops of blend_bytes for 64-bit Arm. byte_blend_avx2.h describes them.
#pragma once

#include "preprocess/kernels/simd.h"

namespace edgert::preprocess::vectorised {

class ByteBlend {
 public:
  EDGERT_INLINE explicit ByteBlend(const RowStack& stack) : stack_(stack) {}

  EDGERT_INLINE void operator()(std::ptrdiff_t at, std::int16_t* to) const {
    Ints a = splat32(0), b = a, c = a, d = a;
    for (int k = 0; k < stack_.count; ++k) {
      const int16x8_t weight = vld1q_dup_s16(stack_.weights + k);
      const uint8x16_t low = vld1q_u8(stack_.rows[k] + at);
      const uint8x16_t high = vld1q_u8(stack_.rows[k] + at + 16);
      add_eight(a, vmovl_u8(vget_low_u8(low)), weight);
      add_eight(b, vmovl_high_u8(low), weight);
      add_eight(c, vmovl_u8(vget_low_u8(high)), weight);
      add_eight(d, vmovl_high_u8(high), weight);
    }
    store_eight(to, a);
    store_eight(to + 8, b);
    store_eight(to + 16, c);
    store_eight(to + 24, d);
  }

 private:
  EDGERT_INLINE static void add_eight(Ints& sum, uint16x8_t samples, int16x8_t weight) {
    const int16x8_t values = vreinterpretq_s16_u16(samples);
    sum.low = vmlal_s16(sum.low, vget_low_s16(values), vget_low_s16(weight));
    sum.high = vmlal_high_s16(sum.high, values, weight);
  }
  EDGERT_INLINE void store_eight(std::int16_t* to, Ints sum) const {
    const int32x4_t shift = vdupq_n_s32(kLevelBits - stack_.shift);
    const uint16x8_t packed =
        vqmovun_high_s32(vqmovun_s32(vrshlq_s32(sum.low, shift)), vrshlq_s32(sum.high, shift));
    vst1q_s16(to, vreinterpretq_s16_u16(vminq_u16(packed, vdupq_n_u16(255 * kLevelUnit))));
  }

  RowStack stack_;
};

// NEON multiplies and accumulates in one step, so splitting the weights would save little.
using CoarseByteBlend = ByteBlend;

EDGERT_INLINE void widen16(const std::uint8_t* from, std::int16_t* to) {
  const uint8x16_t bytes = vld1q_u8(from);
  vst1q_s16(to, vreinterpretq_s16_u16(vshll_n_u8(vget_low_u8(bytes), kLevelBits)));
  vst1q_s16(to + 8, vreinterpretq_s16_u16(vshll_high_n_u8(bytes, kLevelBits)));
}

}  // namespace edgert::preprocess::vectorised
