// What the simd_*.cpp files share. Only they are compiled with the instruction set switched on, and
// nothing in them may run before kernels_for() has checked the processor.
#pragma once

#include "preprocess/kernels/kernels.h"

#if defined(EDGERT_AVX2)
#include "simd/avx2.h"
#else
#include "simd/neon.h"
#endif

// Lambdas in kernels must be inlined too, or vectors travel through memory.
#define EDGERT_LAMBDA __attribute__((always_inline))

namespace edgert::preprocess::vectorised {

using namespace simd;

void sample_pairs(const RowFilter& filter, const RowPair& rows, const Sink& sink);
void filter_row(const RowFilter& filter, const std::int16_t* row, Ahead ahead, const Sink& sink);
void filter_band(const RowFilter& filter, const RowBand& band, const Sink& sink);
void blend_bytes(const RowStack& stack, int begin, int end, std::int16_t* out);
void blend_floats(const float* const* rows, const float* weights, int count, int channels,
                  int channel_pitch, int size, Finish finish, const Sink& sink);
void unpack(Packing packing, int bits, const std::uint8_t* row, int size, std::int16_t* out);
void warp(const WarpSource& source, const WarpLine& line, int size, const Sink& sink);
void widen(const std::uint8_t* row, int word_bits, int size, const Sink& sink);
void halve(const std::uint8_t* upper, const std::uint8_t* lower, int size, std::uint8_t* out);
void reorder(const std::uint8_t* row, int step, const int* order, int size, std::uint8_t* out);
void decode_yuv(const YuvRow& row, int size, std::uint8_t* const* out);

// Calls body(x) for blocks that cover 0 to size. The last one overlaps its neighbour.
template <int kWidth = kBlock, typename Body>
EDGERT_INLINE void for_each_block(int size, const Body& body) {
  const std::ptrdiff_t last = size > kWidth ? size - kWidth : 0;
  for (std::ptrdiff_t x = 0; x < last; x += kWidth) body(x);
  body(last);
}

// Calls body(i) for i in 0 to kCount, unrolled, so that arrays indexed by i stay in registers.
template <int kCount, typename Body>
EDGERT_INLINE void unrolled(const Body& body) {
  if constexpr (kCount > 0) {
    unrolled<kCount - 1>(body);
    body(kCount - 1);
  }
}

// Asks for kRows equally long runs of bytes, spread over `steps` calls to step(). Every step asks
// equally often, even if that names a line twice, because a varying count is mispredicted.
template <int kRows>
class Prefetcher {
 public:
  EDGERT_INLINE Prefetcher(const Ahead* ahead, int steps) {
    constexpr int kCacheLine = 64;
    const int per_step = (ahead[0].bytes + steps - 1) / steps;
    count_ = (per_step + kCacheLine - 1) / kCacheLine;
    spacing_ = count_ > 1 ? (per_step + count_ - 1) / count_ : per_step;
    unrolled<kRows>([&](int r) EDGERT_LAMBDA { rows_[r] = ahead[r].data; });
  }

  EDGERT_INLINE void step() {
    const auto ask = [&]() EDGERT_LAMBDA {
      unrolled<kRows>([&](int r) EDGERT_LAMBDA { __builtin_prefetch(rows_[r] + done_, 0, 2); });
      done_ += spacing_;
    };
    ask();
    if (__builtin_expect(count_ <= 1, 1)) return;
    for (int i = 1; i < count_; ++i) ask();
  }

 private:
  const std::uint8_t* rows_[kRows];
  std::ptrdiff_t done_ = 0;
  int count_;
  std::ptrdiff_t spacing_;
};

// Scales 16-bit samples of `bits` bits to 15 bits. Values above their range saturate.
class WordScale {
 public:
  EDGERT_INLINE explicit WordScale(int bits)
      : highest_(splat16((1 << bits) - 1)), lift_(splat16(1 << (16 - bits))) {}

  EDGERT_INLINE Ints operator()(Ints words) const {
    return halve_unsigned16(mul16(min_unsigned16(words, highest_), lift_));
  }

 private:
  Ints highest_;
  Ints lift_;
};

// A Sink held in registers, with `unit` folded into its gains.
template <int kChannels>
struct Output {
  float* row[kChannels];
  Floats gain[kChannels];
  Floats bias[kChannels];

  EDGERT_INLINE Output(const Sink& sink, float unit) {
    unrolled<kChannels>([&](int c) EDGERT_LAMBDA {
      row[c] = sink.row[c];
      gain[c] = splat(sink.gain[c] * unit);
      bias[c] = splat(sink.bias[c]);
    });
  }

  EDGERT_INLINE void put(int channel, std::ptrdiff_t x, Floats value) const {
    store_floats(row[channel] + x, mul_add(value, gain[channel], bias[channel]));
  }
};

// Splits two vectors of two pixels a half into one vector of sample pairs for each channel. Each
// mask picks the first two channels; adding `to_third` to it picks the third.
template <int kChannels>
EDGERT_INLINE void split_channels(Ints front, Ints back, Ints front_mask, Ints back_mask,
                                  Ints to_third, Ints* pairs) {
  const Ints a = shuffle(front, front_mask);
  const Ints b = shuffle(back, back_mask);
  pairs[0] = low64s(a, b);
  if constexpr (kChannels > 1) pairs[1] = high64s(a, b);
  if constexpr (kChannels > 2) {
    pairs[2] = low64s(shuffle(front, add16(front_mask, to_third)),
                      shuffle(back, add16(back_mask, to_third)));
  }
}

// Transposes the 4x4 block of 32-bit lanes in each half.
EDGERT_INLINE void transpose4(Ints* v) {
  const Ints a = low32s(v[0], v[1]);
  const Ints b = low32s(v[2], v[3]);
  const Ints c = high32s(v[0], v[1]);
  const Ints d = high32s(v[2], v[3]);
  v[0] = low64s(a, b);
  v[1] = high64s(a, b);
  v[2] = low64s(c, d);
  v[3] = high64s(c, d);
}

}  // namespace edgert::preprocess::vectorised
