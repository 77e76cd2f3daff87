// The vector operations that the SIMD kernels are written in, for AVX2. neon.h has the same set.
// A vector is two independent 16-byte halves; shuffles and interleaves stay within a half.
#pragma once

#include <immintrin.h>

#include <cstdint>
#include <cstring>

namespace edgert::preprocess::simd {

#define EDGERT_INLINE inline __attribute__((always_inline))

using Floats = __m256;  // 8 floats
using Ints = __m256i;   // 32 bytes, read as 8, 16, 32 or 64-bit lanes

EDGERT_INLINE Floats splat(float value) { return _mm256_set1_ps(value); }
EDGERT_INLINE Floats load_floats(const float* from) { return _mm256_loadu_ps(from); }
EDGERT_INLINE void store(float* to, Floats v) { _mm256_storeu_ps(to, v); }
EDGERT_INLINE Floats add(Floats a, Floats b) { return _mm256_add_ps(a, b); }
EDGERT_INLINE Floats sub(Floats a, Floats b) { return _mm256_sub_ps(a, b); }
EDGERT_INLINE Floats mul(Floats a, Floats b) { return _mm256_mul_ps(a, b); }
EDGERT_INLINE Floats mul_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
EDGERT_INLINE Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
EDGERT_INLINE Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
EDGERT_INLINE Floats floor(Floats v) { return _mm256_floor_ps(v); }
EDGERT_INLINE Floats to_floats(Ints v) { return _mm256_cvtepi32_ps(v); }
EDGERT_INLINE Ints truncate(Floats v) { return _mm256_cvttps_epi32(v); }
EDGERT_INLINE Ints round(Floats v) { return _mm256_cvtps_epi32(v); }

EDGERT_INLINE Ints splat32(int value) { return _mm256_set1_epi32(value); }
EDGERT_INLINE Ints splat16(int value) { return _mm256_set1_epi16(static_cast<short>(value)); }
EDGERT_INLINE Ints load(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}
EDGERT_INLINE void store(void* to, Ints v) { _mm256_storeu_si256(static_cast<__m256i*>(to), v); }
EDGERT_INLINE Ints load_halves(const void* low, const void* high) {
  const __m128i first = _mm_loadu_si128(static_cast<const __m128i*>(low));
  return _mm256_inserti128_si256(_mm256_castsi128_si256(first),
                                 _mm_loadu_si128(static_cast<const __m128i*>(high)), 1);
}

// Broadcast loads and blends stay off the shuffle unit, and beat the gather instructions on AMD.
EDGERT_INLINE Ints broadcast32(const void* from) {
  std::int32_t value = 0;
  std::memcpy(&value, from, sizeof value);
  return _mm256_set1_epi32(value);
}
EDGERT_INLINE Ints broadcast64(const void* from) {
  std::int64_t value = 0;
  std::memcpy(&value, from, sizeof value);
  return _mm256_set1_epi64x(value);
}
EDGERT_INLINE Ints gather32(const std::uint8_t* base, const std::int32_t* at) {
  const Ints a = _mm256_blend_epi32(broadcast32(base + at[0]), broadcast32(base + at[1]), 0x02);
  const Ints b = _mm256_blend_epi32(broadcast32(base + at[2]), broadcast32(base + at[3]), 0x08);
  const Ints c = _mm256_blend_epi32(broadcast32(base + at[4]), broadcast32(base + at[5]), 0x20);
  const Ints d = _mm256_blend_epi32(broadcast32(base + at[6]), broadcast32(base + at[7]), 0x80);
  return _mm256_blend_epi32(_mm256_blend_epi32(a, b, 0x0c), _mm256_blend_epi32(c, d, 0xc0), 0xf0);
}
// at[0] and at[1] fill the low half; at[4] and at[5] the high one.
EDGERT_INLINE Ints gather64(const std::uint8_t* base, const std::int32_t* at) {
  const Ints a = _mm256_blend_epi32(broadcast64(base + at[0]), broadcast64(base + at[1]), 0x0c);
  const Ints b = _mm256_blend_epi32(broadcast64(base + at[4]), broadcast64(base + at[5]), 0xc0);
  return _mm256_blend_epi32(a, b, 0xf0);
}

// An index with its top bit set gives zero.
EDGERT_INLINE Ints shuffle(Ints bytes, Ints indices) { return _mm256_shuffle_epi8(bytes, indices); }
EDGERT_INLINE Ints low32s(Ints a, Ints b) { return _mm256_unpacklo_epi32(a, b); }
EDGERT_INLINE Ints high32s(Ints a, Ints b) { return _mm256_unpackhi_epi32(a, b); }
EDGERT_INLINE Ints low64s(Ints a, Ints b) { return _mm256_unpacklo_epi64(a, b); }
EDGERT_INLINE Ints high64s(Ints a, Ints b) { return _mm256_unpackhi_epi64(a, b); }
template <int kLane>
EDGERT_INLINE Ints repeat32(Ints v) {
  return _mm256_shuffle_epi32(v, kLane * 0x55);
}

EDGERT_INLINE Ints bit_and(Ints a, Ints b) { return _mm256_and_si256(a, b); }
EDGERT_INLINE Ints bit_or(Ints a, Ints b) { return _mm256_or_si256(a, b); }
EDGERT_INLINE Ints add16(Ints a, Ints b) { return _mm256_add_epi16(a, b); }
EDGERT_INLINE Ints mul16(Ints a, Ints b) { return _mm256_mullo_epi16(a, b); }
EDGERT_INLINE Ints min_unsigned16(Ints a, Ints b) { return _mm256_min_epu16(a, b); }
EDGERT_INLINE Ints halve_unsigned16(Ints v) { return _mm256_srli_epi16(v, 1); }
EDGERT_INLINE Ints add32(Ints a, Ints b) { return _mm256_add_epi32(a, b); }
EDGERT_INLINE Ints sub32(Ints a, Ints b) { return _mm256_sub_epi32(a, b); }
EDGERT_INLINE Ints mul32(Ints a, Ints b) { return _mm256_mullo_epi32(a, b); }
EDGERT_INLINE Ints min32(Ints a, Ints b) { return _mm256_min_epi32(a, b); }
EDGERT_INLINE Ints greater32(Ints a, Ints b) { return _mm256_cmpgt_epi32(a, b); }
EDGERT_INLINE Ints shift_left32(Ints v, Ints bits) { return _mm256_sllv_epi32(v, bits); }
EDGERT_INLINE Ints shift_right32(Ints v, Ints bits) { return _mm256_srlv_epi32(v, bits); }

// Multiplies signed 16-bit lanes and adds neighbours, giving 32-bit lanes.
EDGERT_INLINE Ints dot_pairs(Ints a, Ints b) { return _mm256_madd_epi16(a, b); }

// A running sum of dot_pairs.
struct PairSum {
  Ints sum = _mm256_setzero_si256();

  EDGERT_INLINE void add(Ints a, Ints b) { sum = add32(sum, dot_pairs(a, b)); }
  EDGERT_INLINE Ints total() const { return sum; }
};

// A weighted sum of rows, 32 bytes wide, taken two rows at a time.
class ByteSum {
 public:
  EDGERT_INLINE explicit ByteSum(int shift)
      : shift_(_mm_cvtsi32_si128(shift)), a_(splat32(1 << (shift - 1))), b_(a_), c_(a_), d_(a_) {}

  EDGERT_INLINE void add(Ints upper, Ints lower, const std::int16_t* two_weights) {
    const Ints weights = broadcast32(two_weights);
    const Ints zero = _mm256_setzero_si256();
    const Ints low = _mm256_unpacklo_epi8(upper, lower);
    const Ints high = _mm256_unpackhi_epi8(upper, lower);
    a_ = add32(a_, dot_pairs(_mm256_unpacklo_epi8(low, zero), weights));
    b_ = add32(b_, dot_pairs(_mm256_unpackhi_epi8(low, zero), weights));
    c_ = add32(c_, dot_pairs(_mm256_unpacklo_epi8(high, zero), weights));
    d_ = add32(d_, dot_pairs(_mm256_unpackhi_epi8(high, zero), weights));
  }

  // Shifts, rounds and clamps to 0 to `highest`.
  EDGERT_INLINE void store_to(std::int16_t* to, int highest) const {
    const Ints low = narrow(a_, b_, highest);
    const Ints high = narrow(c_, d_, highest);
    store(to, _mm256_permute2x128_si256(low, high, 0x20));
    store(to + 16, _mm256_permute2x128_si256(low, high, 0x31));
  }

 private:
  EDGERT_INLINE Ints narrow(Ints a, Ints b, int highest) const {
    const Ints packed =
        _mm256_packus_epi32(_mm256_sra_epi32(a, shift_), _mm256_sra_epi32(b, shift_));
    return min_unsigned16(packed, splat16(highest));
  }

  __m128i shift_;
  Ints a_, b_, c_, d_;
};

// Stores 16 bytes as 16-bit values, shifted left by 7.
EDGERT_INLINE void widen16(const std::uint8_t* from, std::int16_t* to) {
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  store(to, _mm256_slli_epi16(_mm256_cvtepu8_epi16(bytes), 7));
}

EDGERT_INLINE void store_half(std::uint16_t* to, Floats v) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

// Calls put(i, v) with the three vectors of a0 b0 c0 a1 b1 c1 ...
template <typename Put>
EDGERT_INLINE void interleave3(Floats a, Floats b, Floats c, const Put& put) {
  a = _mm256_permutevar8x32_ps(a, _mm256_setr_epi32(0, 3, 6, 1, 4, 7, 2, 5));
  b = _mm256_permutevar8x32_ps(b, _mm256_setr_epi32(5, 0, 3, 6, 1, 4, 7, 2));
  c = _mm256_permutevar8x32_ps(c, _mm256_setr_epi32(2, 5, 0, 3, 6, 1, 4, 7));
  put(0, _mm256_blend_ps(_mm256_blend_ps(a, b, 0x92), c, 0x24));
  put(1, _mm256_blend_ps(_mm256_blend_ps(a, b, 0x24), c, 0x49));
  put(2, _mm256_blend_ps(_mm256_blend_ps(a, b, 0x49), c, 0x92));
}

EDGERT_INLINE void store3(float* to, Floats a, Floats b, Floats c) {
  interleave3(a, b, c, [to](int i, Floats v) { store(to + 8 * i, v); });
}

EDGERT_INLINE void store3_half(std::uint16_t* to, Floats a, Floats b, Floats c) {
  interleave3(a, b, c, [to](int i, Floats v) { store_half(to + 8 * i, v); });
}

// Rounds and saturates four vectors into bytes: each half holds four of a, b, c, then d.
template <bool kSigned>
EDGERT_INLINE Ints to_bytes(Floats a, Floats b, Floats c, Floats d) {
  // Without the cap, a value past 2^31 would convert to the most negative integer.
  const auto whole = [](Floats v) { return round(min(v, splat(256))); };
  const Ints ab = _mm256_packs_epi32(whole(a), whole(b));
  const Ints cd = _mm256_packs_epi32(whole(c), whole(d));
  return kSigned ? _mm256_packs_epi16(ab, cd) : _mm256_packus_epi16(ab, cd);
}

// Stores the 32 values of a, b, c and d in order.
template <bool kSigned>
EDGERT_INLINE void store_bytes(std::uint8_t* to, Floats a, Floats b, Floats c, Floats d) {
  const Ints order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
  store(to, _mm256_permutevar8x32_epi32(to_bytes<kSigned>(a, b, c, d), order));
}

template <bool kSigned>
EDGERT_INLINE void store3_bytes(std::uint8_t* to, Floats a, Floats b, Floats c) {
  const Ints by_pixel = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, -1, -1, -1, -1));
  const Ints bytes = _mm256_permutevar8x32_epi32(shuffle(to_bytes<kSigned>(a, b, c, c), by_pixel),
                                                 _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 7, 7));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_castsi256_si128(bytes));
  _mm_storel_epi64(reinterpret_cast<__m128i*>(to + 16), _mm256_extracti128_si256(bytes, 1));
}

}  // namespace edgert::preprocess::simd
