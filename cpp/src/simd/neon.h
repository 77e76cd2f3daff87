// The vector operations that the SIMD kernels are written in, for 64-bit Arm. avx2.h has the same
// set and describes it. A vector is two registers, which also gives in-order cores two independent
// chains of work.
#pragma once

#include <arm_neon.h>

#include <cstdint>
#include <cstring>

namespace edgert::simd {

#define EDGERT_INLINE inline __attribute__((always_inline))

struct Floats {
  float32x4_t low, high;
};

struct Ints {
  int32x4_t low, high;
};

// Defines name(a, b) as `operation` on each half, with the halves read as `Lanes`.
#define EDGERT_BY_HALVES(Vector, name, Lanes, operation)                                       \
  EDGERT_INLINE Vector name(Vector a, Vector b) {                                              \
    using Half = decltype(a.low);                                                              \
    return {reinterpret_cast<Half>(                                                            \
                operation(reinterpret_cast<Lanes>(a.low), reinterpret_cast<Lanes>(b.low))),    \
            reinterpret_cast<Half>(                                                            \
                operation(reinterpret_cast<Lanes>(a.high), reinterpret_cast<Lanes>(b.high)))}; \
  }

EDGERT_BY_HALVES(Floats, add, float32x4_t, vaddq_f32)
EDGERT_BY_HALVES(Floats, sub, float32x4_t, vsubq_f32)
EDGERT_BY_HALVES(Floats, mul, float32x4_t, vmulq_f32)
EDGERT_BY_HALVES(Floats, min, float32x4_t, vminq_f32)
EDGERT_BY_HALVES(Floats, max, float32x4_t, vmaxq_f32)
EDGERT_BY_HALVES(Ints, shuffle, uint8x16_t, vqtbl1q_u8)
EDGERT_BY_HALVES(Ints, low32s, int32x4_t, vzip1q_s32)
EDGERT_BY_HALVES(Ints, high32s, int32x4_t, vzip2q_s32)
EDGERT_BY_HALVES(Ints, low64s, int64x2_t, vzip1q_s64)
EDGERT_BY_HALVES(Ints, high64s, int64x2_t, vzip2q_s64)
EDGERT_BY_HALVES(Ints, bit_and, int32x4_t, vandq_s32)
EDGERT_BY_HALVES(Ints, bit_or, int32x4_t, vorrq_s32)
EDGERT_BY_HALVES(Ints, add16, uint16x8_t, vaddq_u16)
EDGERT_BY_HALVES(Ints, mul16, uint16x8_t, vmulq_u16)
EDGERT_BY_HALVES(Ints, min_unsigned16, uint16x8_t, vminq_u16)
EDGERT_BY_HALVES(Ints, mul_fraction16, int16x8_t, vqrdmulhq_s16)
EDGERT_BY_HALVES(Ints, add32, uint32x4_t, vaddq_u32)
EDGERT_BY_HALVES(Ints, sub32, uint32x4_t, vsubq_u32)
EDGERT_BY_HALVES(Ints, mul32, uint32x4_t, vmulq_u32)
EDGERT_BY_HALVES(Ints, min32, int32x4_t, vminq_s32)
EDGERT_BY_HALVES(Ints, greater32, int32x4_t, vcgtq_s32)
EDGERT_BY_HALVES(Ints, shift_left32, int32x4_t, vshlq_s32)

#undef EDGERT_BY_HALVES

EDGERT_INLINE Floats splat(float value) { return {vdupq_n_f32(value), vdupq_n_f32(value)}; }
EDGERT_INLINE Floats load_floats(const float* from) {
  return {vld1q_f32(from), vld1q_f32(from + 4)};
}
EDGERT_INLINE void store_floats(float* to, Floats v) {
  vst1q_f32(to, v.low);
  vst1q_f32(to + 4, v.high);
}
EDGERT_INLINE Floats mul_add(Floats a, Floats b, Floats c) {
  return {vfmaq_f32(c.low, a.low, b.low), vfmaq_f32(c.high, a.high, b.high)};
}
EDGERT_INLINE Floats clamp_level(Floats v) { return min(max(v, splat(0)), splat(255)); }
EDGERT_INLINE Floats floor(Floats v) { return {vrndmq_f32(v.low), vrndmq_f32(v.high)}; }
EDGERT_INLINE Floats to_floats(Ints v) { return {vcvtq_f32_s32(v.low), vcvtq_f32_s32(v.high)}; }
EDGERT_INLINE Ints truncate(Floats v) { return {vcvtq_s32_f32(v.low), vcvtq_s32_f32(v.high)}; }
EDGERT_INLINE Ints round(Floats v) { return {vcvtnq_s32_f32(v.low), vcvtnq_s32_f32(v.high)}; }

EDGERT_INLINE Ints splat32(int value) { return {vdupq_n_s32(value), vdupq_n_s32(value)}; }
EDGERT_INLINE Ints splat16(int value) {
  const int32x4_t half = vreinterpretq_s32_s16(vdupq_n_s16(static_cast<std::int16_t>(value)));
  return {half, half};
}
EDGERT_INLINE Ints load_halves(const void* low, const void* high) {
  return {vreinterpretq_s32_u8(vld1q_u8(static_cast<const std::uint8_t*>(low))),
          vreinterpretq_s32_u8(vld1q_u8(static_cast<const std::uint8_t*>(high)))};
}
EDGERT_INLINE Ints load(const void* from) {
  return load_halves(from, static_cast<const std::uint8_t*>(from) + 16);
}
EDGERT_INLINE void store(void* to, Ints v) {
  vst1q_u8(static_cast<std::uint8_t*>(to), vreinterpretq_u8_s32(v.low));
  vst1q_u8(static_cast<std::uint8_t*>(to) + 16, vreinterpretq_u8_s32(v.high));
}

EDGERT_INLINE void store_halves(void* low, void* high, Ints v) {
  vst1q_u8(static_cast<std::uint8_t*>(low), vreinterpretq_u8_s32(v.low));
  vst1q_u8(static_cast<std::uint8_t*>(high), vreinterpretq_u8_s32(v.high));
}
EDGERT_INLINE void store_float_halves(float* low, float* high, Floats v) {
  vst1q_f32(low, v.low);
  vst1q_f32(high, v.high);
}
EDGERT_INLINE Ints widen_words(uint16x8_t words) {
  return {vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(words))),
          vreinterpretq_s32_u32(vmovl_high_u16(words))};
}
EDGERT_INLINE Ints load_bytes(const void* from) {
  return widen_words(vmovl_u8(vld1_u8(static_cast<const std::uint8_t*>(from))));
}
EDGERT_INLINE Ints load_words(const void* from) {
  return widen_words(vreinterpretq_u16_u8(vld1q_u8(static_cast<const std::uint8_t*>(from))));
}

EDGERT_INLINE Ints broadcast32(const void* from) {
  std::int32_t value = 0;
  std::memcpy(&value, from, sizeof value);
  return splat32(value);
}
EDGERT_INLINE Ints gather32(const std::uint8_t* base, const std::int32_t* at) {
  const auto word = [&](int i) {
    std::int32_t value = 0;
    std::memcpy(&value, base + at[i], sizeof value);
    return value;
  };
  return {int32x4_t{word(0), word(1), word(2), word(3)},
          int32x4_t{word(4), word(5), word(6), word(7)}};
}
EDGERT_INLINE Ints gather64(const std::uint8_t* base, const std::int32_t* at) {
  return {vreinterpretq_s32_u8(vcombine_u8(vld1_u8(base + at[0]), vld1_u8(base + at[1]))),
          vreinterpretq_s32_u8(vcombine_u8(vld1_u8(base + at[4]), vld1_u8(base + at[5])))};
}

template <int kLane>
EDGERT_INLINE Ints repeat32(Ints v) {
  return {vdupq_laneq_s32(v.low, kLane), vdupq_laneq_s32(v.high, kLane)};
}

EDGERT_INLINE Ints halve_unsigned16(Ints v) {
  return {vreinterpretq_s32_u16(vshrq_n_u16(vreinterpretq_u16_s32(v.low), 1)),
          vreinterpretq_s32_u16(vshrq_n_u16(vreinterpretq_u16_s32(v.high), 1))};
}
EDGERT_INLINE Ints add_byte_pairs(Ints v) {
  return {vreinterpretq_s32_u16(vpaddlq_u8(vreinterpretq_u8_s32(v.low))),
          vreinterpretq_s32_u16(vpaddlq_u8(vreinterpretq_u8_s32(v.high)))};
}
template <int kBits>
EDGERT_INLINE Ints narrow16(Ints a, Ints b) {
  const auto half = [](int32x4_t first, int32x4_t second) {
    const uint8x8_t low = vqshrun_n_s16(vreinterpretq_s16_s32(first), kBits);
    return vreinterpretq_s32_u8(vqshrun_high_n_s16(low, vreinterpretq_s16_s32(second), kBits));
  };
  return {half(a.low, b.low), half(a.high, b.high)};
}
EDGERT_INLINE Ints shift_right32(Ints v, Ints bits) {
  return {vreinterpretq_s32_u32(vshlq_u32(vreinterpretq_u32_s32(v.low), vnegq_s32(bits.low))),
          vreinterpretq_s32_u32(vshlq_u32(vreinterpretq_u32_s32(v.high), vnegq_s32(bits.high)))};
}

EDGERT_INLINE int32x4_t dot_pairs(int32x4_t a, int32x4_t b) {
  const int16x8_t x = vreinterpretq_s16_s32(a);
  const int16x8_t y = vreinterpretq_s16_s32(b);
  return vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
}
EDGERT_INLINE Ints dot_pairs(Ints a, Ints b) {
  return {dot_pairs(a.low, b.low), dot_pairs(a.high, b.high)};
}

// Multiply-accumulates lane by lane, and adds neighbours only once, at the end.
struct PairSum {
  Ints front = splat32(0);
  Ints back = splat32(0);

  EDGERT_INLINE static void accumulate(int32x4_t& first, int32x4_t& second, int32x4_t a,
                                       int32x4_t b) {
    const int16x8_t x = vreinterpretq_s16_s32(a);
    const int16x8_t y = vreinterpretq_s16_s32(b);
    first = vmlal_s16(first, vget_low_s16(x), vget_low_s16(y));
    second = vmlal_high_s16(second, x, y);
  }
  EDGERT_INLINE void add(Ints a, Ints b) {
    accumulate(front.low, back.low, a.low, b.low);
    accumulate(front.high, back.high, a.high, b.high);
  }
  EDGERT_INLINE Ints total() const {
    return {vpaddq_s32(front.low, back.low), vpaddq_s32(front.high, back.high)};
  }
};

EDGERT_INLINE uint16x8_t to_halves(Floats v) {
  return vreinterpretq_u16_f16(vcvt_high_f16_f32(vcvt_f16_f32(v.low), v.high));
}
EDGERT_INLINE void store_half(std::uint16_t* to, Floats v) { vst1q_u16(to, to_halves(v)); }

EDGERT_INLINE void store3(float* to, Floats a, Floats b, Floats c) {
  vst3q_f32(to, (float32x4x3_t{{a.low, b.low, c.low}}));
  vst3q_f32(to + 12, (float32x4x3_t{{a.high, b.high, c.high}}));
}

EDGERT_INLINE void store3(std::uint8_t* to, Ints a, Ints b, Ints c) {
  const auto bytes = [](int32x4_t half) { return vreinterpretq_u8_s32(half); };
  vst3q_u8(to, (uint8x16x3_t{{bytes(a.low), bytes(b.low), bytes(c.low)}}));
  vst3q_u8(to + 48, (uint8x16x3_t{{bytes(a.high), bytes(b.high), bytes(c.high)}}));
}

EDGERT_INLINE void store3_half(std::uint16_t* to, Floats a, Floats b, Floats c) {
  vst3q_u16(to, (uint16x8x3_t{{to_halves(a), to_halves(b), to_halves(c)}}));
}

template <bool kSigned>
EDGERT_INLINE uint8x8_t to_bytes(Floats v) {
  const Ints whole = round(v);
  const int16x8_t words = vqmovn_high_s32(vqmovn_s32(whole.low), whole.high);
  return kSigned ? vreinterpret_u8_s8(vqmovn_s16(words)) : vqmovun_s16(words);
}

template <bool kSigned>
EDGERT_INLINE void store_bytes(std::uint8_t* to, Floats a, Floats b, Floats c, Floats d) {
  vst1q_u8(to, vcombine_u8(to_bytes<kSigned>(a), to_bytes<kSigned>(b)));
  vst1q_u8(to + 16, vcombine_u8(to_bytes<kSigned>(c), to_bytes<kSigned>(d)));
}

template <bool kSigned>
EDGERT_INLINE void store3_bytes(std::uint8_t* to, Floats a, Floats b, Floats c) {
  vst3_u8(to, (uint8x8x3_t{{to_bytes<kSigned>(a), to_bytes<kSigned>(b), to_bytes<kSigned>(c)}}));
}

}  // namespace edgert::simd
