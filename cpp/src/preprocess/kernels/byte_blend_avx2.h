// The inner loops of blend_bytes for AVX2. Each instruction set has its own best way to sum bytes,
// so they are not written in the shared vector operations.
#pragma once

#include "preprocess/kernels/simd.h"

namespace edgert::preprocess::vectorised {

// Stores the 32 words that unpacking 32 bytes into `low` and `high` stands for.
EDGERT_INLINE void store_unpacked(std::int16_t* to, Ints low, Ints high) {
  store_halves(to, to + 16, low);
  store_halves(to + 8, to + 24, high);
}

// Sums 32 bytes of each row of a stack, two rows at a time, as blend_bytes describes.
class ByteBlend {
 public:
  EDGERT_INLINE explicit ByteBlend(const RowStack& stack) : stack_(stack) {}

  EDGERT_INLINE void operator()(std::ptrdiff_t at, std::int16_t* to) const {
    const Ints zero = _mm256_setzero_si256();
    PairSum a, b, c, d;
    for (int k = 0; k < stack_.count; k += 2) {
      const Ints upper = load(stack_.rows[k] + at);
      const Ints lower = load(stack_.rows[k + 1] + at);
      const Ints low = _mm256_unpacklo_epi8(upper, lower);
      const Ints high = _mm256_unpackhi_epi8(upper, lower);
      const Ints weights = broadcast32(stack_.weights + k);
      a.add(_mm256_unpacklo_epi8(low, zero), weights);
      b.add(_mm256_unpackhi_epi8(low, zero), weights);
      c.add(_mm256_unpacklo_epi8(high, zero), weights);
      d.add(_mm256_unpackhi_epi8(high, zero), weights);
    }
    store_unpacked(to, narrow(a, b), narrow(c, d));
  }

 private:
  EDGERT_INLINE Ints narrow(PairSum a, PairSum b) const {
    const int shift = stack_.shift - kLevelBits;
    const auto level = [&](PairSum sum) {
      return _mm256_srav_epi32(add32(sum.total(), splat32(1 << (shift - 1))), splat32(shift));
    };
    return min_unsigned16(_mm256_packus_epi32(level(a), level(b)), splat16(255 * kLevelUnit));
  }

  RowStack stack_;
};

// The same sum for coarse weights, a third faster. Each weight is split into two bytes, so that the
// byte multiplier can be used and nothing is widened past 16 bits.
class CoarseByteBlend {
 public:
  EDGERT_INLINE explicit CoarseByteBlend(const RowStack& stack)
      : rows_(stack.rows), count_(stack.count) {
    int deficit = 0;
    for (int k = 0; k < (count_ + 1) / 2 * 2; ++k) {
      // Halves round down and 128 is avoided, or a pair's product would saturate.
      const int rounded = (stack.weights[k] + kFine / 2 - 1) / kFine;
      const int whole = rounded < 127 ? rounded : 127;
      const int rest = stack.weights[k] - whole * kFine;
      for (int repeat = 0; repeat <= 2; repeat += 2) {
        whole_[k / 2][k % 2 + repeat] = static_cast<std::int8_t>(whole);
        rest_[k / 2][k % 2 + repeat] = static_cast<std::int8_t>(rest);
      }
      deficit += rest < 0 ? -255 * rest : 0;
    }
    // Lifts the sum of the rests above zero, by an amount that the other sum starts below it.
    const int lift = (deficit + kFine - 1) / kFine;
    whole_start_ = reinterpret_cast<Lanes16>(splat16(-lift));
    rest_start_ = reinterpret_cast<Lanes16>(splat16(lift * kFine + kFine / 2));
  }

  EDGERT_INLINE void operator()(std::ptrdiff_t at, std::int16_t* to) const {
    const auto times = [](Ints pairs, const std::int8_t* weights) {
      return reinterpret_cast<Lanes16>(_mm256_maddubs_epi16(pairs, broadcast32(weights)));
    };
    Lanes16 low = whole_start_, low_rest = rest_start_, high = whole_start_,
            high_rest = rest_start_;
    for (std::ptrdiff_t pair = 0; 2 * pair < count_; ++pair) {
      const Ints upper = load(rows_[2 * pair] + at);
      const Ints lower = load(rows_[2 * pair + 1] + at);
      const Ints front = _mm256_unpacklo_epi8(upper, lower);
      const Ints back = _mm256_unpackhi_epi8(upper, lower);
      low += times(front, whole_[pair]);
      low_rest += times(front, rest_[pair]);
      high += times(back, whole_[pair]);
      high_rest += times(back, rest_[pair]);
    }
    store_unpacked(to, reinterpret_cast<Ints>(low + low_rest / kFine),
                   reinterpret_cast<Ints>(high + high_rest / kFine));
  }

 private:
  static constexpr std::uint16_t kFine = 1 << (kCoarseShift - kLevelBits);

  const std::uint8_t* const* rows_;
  int count_;
  std::int8_t whole_[kMostCoarseRows / 2][4];
  std::int8_t rest_[kMostCoarseRows / 2][4];
  Lanes16 whole_start_;
  Lanes16 rest_start_;
};

// Stores 16 bytes as 16-bit levels.
EDGERT_INLINE void widen16(const std::uint8_t* from, std::int16_t* to) {
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  store(to, _mm256_slli_epi16(_mm256_cvtepu8_epi16(bytes), kLevelBits));
}

}  // namespace edgert::preprocess::vectorised
