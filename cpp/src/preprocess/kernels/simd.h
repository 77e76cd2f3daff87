// What the simd_*.cpp files share. Only they are compiled with the instruction set switched on, and
// nothing in them may run before kernels_for() has checked the processor.
#pragma once

#include "preprocess/kernels/kernels.h"

#if defined(EDGERT_AVX2)
#include "preprocess/kernels/avx2.h"
#else
#include "preprocess/kernels/neon.h"
#endif

// Lambdas in kernels must be inlined too, or vectors travel through memory.
#define EDGERT_LAMBDA __attribute__((always_inline))

namespace edgert::preprocess::simd {

void sample_pairs(const RowFilter& filter, const RowPair& rows, const Sink& sink);
void filter_row(const RowFilter& filter, const std::int16_t* row, const Sink& sink);
void blend_bytes(const RowStack& stack, int begin, int end, std::int16_t* out);
void blend_floats(const float* const* rows, const float* weights, int count, int channels,
                  int channel_pitch, int size, const Sink& sink);
void unpack(Packing packing, int bits, const std::uint8_t* row, int size, std::int16_t* out);
void warp(const WarpSource& source, const WarpLine& line, int size, const Sink& sink);

// Calls body(x) for blocks that cover 0 to size. The last one overlaps its neighbour.
template <int kWidth = kBlock, typename Body>
EDGERT_INLINE void for_each_block(int size, const Body& body) {
  const int last = size > kWidth ? size - kWidth : 0;
  for (int x = 0; x < size; x += kWidth) body(x < last ? x : last);
}

// Calls body(i) for i in 0 to kCount, unrolled, so that arrays indexed by i stay in registers.
template <int kCount, typename Body>
EDGERT_INLINE void unrolled(const Body& body) {
  if constexpr (kCount > 0) {
    unrolled<kCount - 1>(body);
    body(kCount - 1);
  }
}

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

  EDGERT_INLINE void put(int channel, int x, Floats value) const {
    store(row[channel] + x, mul_add(value, gain[channel], bias[channel]));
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

}  // namespace edgert::preprocess::simd
