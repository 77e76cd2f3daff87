// The vector operations that the SIMD kernels are written in, for AVX2. neon.h has the same set.
// A vector is two independent 16-byte halves; shuffles and interleaves stay within a half.
#pragma once

#include <immintrin.h>

#include <cstdint>
#include <cstring>

namespace edgert::simd {

#define EDGERT_INLINE inline __attribute__((always_inline))

using Floats = __m256;  // 8 floats
using Ints = __m256i;   // 32 bytes, read as 8, 16, 32 or 64-bit lanes

EDGERT_INLINE Floats splat(float value) { return _mm256_set1_ps(value); }
EDGERT_INLINE Floats load_floats(const float* from) { return _mm256_loadu_ps(from); }
EDGERT_INLINE void store_floats(float* to, Floats v) { _mm256_storeu_ps(to, v); }
EDGERT_INLINE Floats add(Floats a, Floats b) { return _mm256_add_ps(a, b); }
EDGERT_INLINE Floats sub(Floats a, Floats b) { return _mm256_sub_ps(a, b); }
EDGERT_INLINE Floats mul(Floats a, Floats b) { return _mm256_mul_ps(a, b); }
EDGERT_INLINE Floats mul_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
EDGERT_INLINE Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
EDGERT_INLINE Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
// To 0-255. Positive floats order as integers do, and the integer units are the idle ones.
EDGERT_INLINE Floats clamp_level(Floats v) {
  const __m256i positive = _mm256_max_epi32(_mm256_castps_si256(v), _mm256_setzero_si256());
  return _mm256_castsi256_ps(_mm256_min_epi32(positive, _mm256_castps_si256(splat(255))));
}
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

EDGERT_INLINE void store_halves(void* low, void* high, Ints v) {
  _mm_storeu_si128(static_cast<__m128i*>(low), _mm256_castsi256_si128(v));
  _mm_storeu_si128(static_cast<__m128i*>(high), _mm256_extracti128_si256(v, 1));
}
EDGERT_INLINE void store_float_halves(float* low, float* high, Floats v) {
  store_halves(low, high, _mm256_castps_si256(v));
}
// Eight unsigned samples, as 32-bit lanes.
EDGERT_INLINE Ints load_bytes(const void* from) {
  return _mm256_cvtepu8_epi32(_mm_loadl_epi64(static_cast<const __m128i*>(from)));
}
EDGERT_INLINE Ints load_words(const void* from) {
  return _mm256_cvtepu16_epi32(_mm_loadu_si128(static_cast<const __m128i*>(from)));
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
// (a * b + 2^14) >> 15
EDGERT_INLINE Ints mul_fraction16(Ints a, Ints b) { return _mm256_mulhrs_epi16(a, b); }
// Adds neighbouring unsigned bytes, giving 16-bit lanes.
EDGERT_INLINE Ints add_byte_pairs(Ints v) { return _mm256_maddubs_epi16(v, _mm256_set1_epi8(1)); }
// Shifts signed 16-bit lanes right and saturates them to bytes: in each half, a's and then b's.
template <int kBits>
EDGERT_INLINE Ints narrow16(Ints a, Ints b) {
  return _mm256_packus_epi16(_mm256_srai_epi16(a, kBits), _mm256_srai_epi16(b, kBits));
}
EDGERT_INLINE Ints add32(Ints a, Ints b) { return _mm256_add_epi32(a, b); }
EDGERT_INLINE Ints sub32(Ints a, Ints b) { return _mm256_sub_epi32(a, b); }
EDGERT_INLINE Ints mul32(Ints a, Ints b) { return _mm256_mullo_epi32(a, b); }
EDGERT_INLINE Ints min32(Ints a, Ints b) { return _mm256_min_epi32(a, b); }
EDGERT_INLINE Ints greater32(Ints a, Ints b) { return _mm256_cmpgt_epi32(a, b); }
EDGERT_INLINE Ints shift_left32(Ints v, Ints bits) { return _mm256_sllv_epi32(v, bits); }
EDGERT_INLINE Ints shift_right32(Ints v, Ints bits) { return _mm256_srlv_epi32(v, bits); }

// Multiplies signed 16-bit lanes and adds neighbours, giving 32-bit lanes.
EDGERT_INLINE Ints dot_pairs(Ints a, Ints b) { return _mm256_madd_epi16(a, b); }

// Running sums keep the type of their lanes. As __m256i, GCC copies each one on every turn.
using Lanes32 = std::uint32_t __attribute__((vector_size(32)));
using Lanes16 = std::uint16_t __attribute__((vector_size(32)));

// A running sum of dot_pairs.
struct PairSum {
  Lanes32 sum{};

  EDGERT_INLINE void add(Ints a, Ints b) { sum += reinterpret_cast<Lanes32>(dot_pairs(a, b)); }
  EDGERT_INLINE Ints total() const { return reinterpret_cast<Ints>(sum); }
};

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
  interleave3(a, b, c, [to](int i, Floats v) { store_floats(to + 8 * i, v); });
}

EDGERT_INLINE void store3_half(std::uint16_t* to, Floats a, Floats b, Floats c) {
  interleave3(a, b, c, [to](int i, Floats v) { store_half(to + 8 * i, v); });
}

// Stores the 96 bytes a0 b0 c0 a1 b1 c1 ...
EDGERT_INLINE void store3(std::uint8_t* to, Ints a, Ints b, Ints c) {
  // After these shuffles, every byte is at its place in one of three 16-byte runs.
  const auto both = [](__m128i half) { return _mm256_broadcastsi128_si256(half); };
  a = shuffle(a, both(_mm_setr_epi8(0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15, 10, 5)));
  b = shuffle(b, both(_mm_setr_epi8(5, 0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15, 10)));
  c = shuffle(c, both(_mm_setr_epi8(10, 5, 0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15)));
  const Ints second = both(_mm_setr_epi8(0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0));
  const Ints third = both(_mm_setr_epi8(0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0));
  const auto run = [&](Ints x, Ints y, Ints z) {
    return _mm256_blendv_epi8(_mm256_blendv_epi8(x, y, second), z, third);
  };
  store_halves(to, to + 48, run(a, b, c));
  store_halves(to + 16, to + 64, run(b, c, a));
  store_halves(to + 32, to + 80, run(c, a, b));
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

}  // namespace edgert::simd
