// Whole-row steps that come before or after the horizontal filter.
#include "preprocess/kernels/simd.h"

namespace edgert::preprocess::simd {
namespace {

constexpr int kWords = 16;  // 16-bit samples in a vector.

// Eight packed pixels a half: their high bytes above the bytes that hold their low bits.
constexpr std::uint8_t kTenBitBytes[16] = {4, 0, 4, 1, 4, 2, 4, 3, 9, 5, 9, 6, 9, 7, 9, 8};
constexpr std::uint8_t kTwelveBitBytes[16] = {2, 0, 2, 1, 5, 3, 5, 4, 8, 6, 8, 7, 11, 9, 11, 10};
// Multipliers that move each pixel's low bits to the top of that byte.
constexpr std::int16_t kTenBitLifts[8] = {64, 16, 4, 1, 64, 16, 4, 1};
constexpr std::int16_t kTwelveBitLifts[8] = {16, 1, 16, 1, 16, 1, 16, 1};

// Returns the number of pixels done, stopping before a load would pass the end of the row.
int unpack_bits(int bits, const std::uint8_t* row, int size, std::int16_t* out) {
  const std::uint8_t* order = bits == 10 ? kTenBitBytes : kTwelveBitBytes;
  const std::int16_t* lifts = bits == 10 ? kTenBitLifts : kTwelveBitLifts;
  const Ints mask = load_halves(order, order);
  const Ints lift = load_halves(lifts, lifts);
  const Ints low_bits = splat16(bits == 10 ? 0xc0 : 0xf0);
  int x = 0;
  for (; x + kWords + 8 <= size; x += kWords, row += 2 * bits) {
    const Ints both = shuffle(load_halves(row, row + bits), mask);  // 8 pixels take `bits` bytes.
    const Ints high = bit_and(both, splat16(0xff00));
    store(out + x, halve_unsigned16(bit_or(high, bit_and(mul16(both, lift), low_bits))));
  }
  return x;
}

template <int kChannels>
void blend_floats_of(const float* const* rows, const float* weights, int count, int channel_pitch,
                     int size, const Sink& sink) {
  const Output<kChannels> out(sink, 1);
  const auto blend = [&](int taps) EDGERT_LAMBDA {
    for_each_block(size, [&](int x) EDGERT_LAMBDA {
      Floats sums[kChannels];
      unrolled<kChannels>([&](int c) EDGERT_LAMBDA {
        sums[c] = mul(load_floats(rows[0] + c * channel_pitch + x), splat(weights[0]));
      });
      for (int k = 1; k < taps; ++k) {
        unrolled<kChannels>([&](int c) EDGERT_LAMBDA {
          sums[c] =
              mul_add(load_floats(rows[k] + c * channel_pitch + x), splat(weights[k]), sums[c]);
        });
      }
      unrolled<kChannels>([&](int c) EDGERT_LAMBDA { out.put(c, x, sums[c]); });
    });
  };
  count == 2 ? blend(2) : blend(count);
}

}  // namespace

void blend_bytes(const RowStack& stack, int begin, int end, std::int16_t* out) {
  constexpr int kBytes = 32;
  if (end - begin < kBytes) return scalar_kernels().blend_bytes(stack, begin, end, out);
  const std::uint8_t* const* rows = stack.rows;
  const std::int16_t* weights = stack.weights;
  const std::ptrdiff_t ahead = stack.prefetch;
  const int shift = stack.shift - 7;
  static_assert(kLevelUnit == 1 << 7);
  if (stack.count == 1) {
    const std::uint8_t* row = rows[0] + begin;
    return for_each_block<kBytes>(end - begin, [&](int x) EDGERT_LAMBDA {
      __builtin_prefetch(row + x + ahead, 0, 2);
      widen16(row + x, out + begin + x);
      widen16(row + x + 16, out + begin + x + 16);
    });
  }
  const int count = stack.count;
  for_each_block<kBytes>(end - begin, [&](int x) EDGERT_LAMBDA {
    const std::ptrdiff_t at = begin + x;
    ByteSum sum(shift);
    for (int k = 0; k < count; k += 2) {
      // Two blocks share a cache line, so they take turns at prefetching the two rows.
      __builtin_prefetch(rows[k + ((x / kBytes) & 1)] + at + ahead, 0, 2);
      sum.add(load(rows[k] + at), load(rows[k + 1] + at), weights + k);
    }
    sum.store_to(out + at, 255 * kLevelUnit);
  });
}

void blend_floats(const float* const* rows, const float* weights, int count, int channels,
                  int channel_pitch, int size, const Sink& sink) {
  (channels == 1 ? blend_floats_of<1> : blend_floats_of<3>)(rows, weights, count, channel_pitch,
                                                            size, sink);
}

void unpack(Packing packing, int bits, const std::uint8_t* row, int size, std::int16_t* out) {
  if (packing != Packing::kWords || size < kWords) {
    const int done = packing == Packing::kWords ? 0 : unpack_bits(bits, row, size, out);
    return scalar_kernels().unpack(packing, bits, row + done / 8 * bits, size - done, out + done);
  }
  const Ints highest = splat16((1 << bits) - 1);
  const Ints lift = splat16(1 << (16 - bits));
  for_each_block<kWords>(size, [&](int x) EDGERT_LAMBDA {
    store(out + x, halve_unsigned16(mul16(min_unsigned16(load(row + 2 * x), highest), lift)));
  });
}

}  // namespace edgert::preprocess::simd
