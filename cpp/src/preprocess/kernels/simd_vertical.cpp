// Whole-row steps that come before or after the horizontal filter.
#include "preprocess/kernels/simd.h"

#if defined(EDGERT_AVX2)
#include "preprocess/kernels/byte_blend_avx2.h"
#else
#include "preprocess/kernels/byte_blend_neon.h"
#endif

namespace edgert::preprocess::vectorised {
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

// Several blocks at once share each weight, and hide the time that each sum takes.
template <int kChannels, int kBlocks>
void blend_floats_of(const float* const* rows, const float* weights, int count, int channel_pitch,
                     int size, Finish finish, const Sink& sink) {
  constexpr int kSums = kChannels * kBlocks;
  const Output<kChannels> out(sink, 1);
  const auto blend = [&](int taps, Finish ending) EDGERT_LAMBDA {
    const bool rounds = ending == Finish::kClampAndRound;
    for_each_block<kBlocks * kBlock>(size, [&](std::ptrdiff_t x) EDGERT_LAMBDA {
      const auto at = [&](int i) EDGERT_LAMBDA { return x + i % kBlocks * kBlock; };
      Floats sums[kSums];
      unrolled<kSums>([&](int i) EDGERT_LAMBDA { sums[i] = splat(rounds ? 0.5F : 0.0F); });
      for (int k = 0; k < taps; ++k) {
        unrolled<kSums>([&](int i) EDGERT_LAMBDA {
          const Floats values = load_floats(rows[k] + i / kBlocks * channel_pitch + at(i));
          sums[i] = mul_add(values, splat(weights[k]), sums[i]);
        });
      }
      unrolled<kSums>([&](int i) EDGERT_LAMBDA {
        const Floats level = ending == Finish::kNothing ? sums[i] : clamp_level(sums[i]);
        out.put(i / kBlocks, at(i), rounds ? floor(level) : level);
      });
    });
  };
  if (kBlocks == 1 && count == 2 && finish == Finish::kNothing) return blend(2, Finish::kNothing);
  finish == Finish::kClampAndRound ? blend(count, Finish::kClampAndRound) : blend(count, finish);
}

}  // namespace

void blend_bytes(const RowStack& stack, int begin, int end, std::int16_t* out) {
  if (end - begin < kByteBlock) return scalar_kernels().blend_bytes(stack, begin, end, out);
  Prefetcher<1> prefetcher(&stack.ahead, (end - begin + kByteBlock - 1) / kByteBlock);
  const auto run = [&](const auto& blend) EDGERT_LAMBDA {
    for_each_block<kByteBlock>(end - begin, [&](std::ptrdiff_t x) EDGERT_LAMBDA {
      prefetcher.step();
      blend(begin + x, out + begin + x);
    });
  };
  if (stack.count > 1)
    return stack.shift == kCoarseShift ? run(CoarseByteBlend(stack)) : run(ByteBlend(stack));
  run([row = stack.rows[0]](std::ptrdiff_t at, std::int16_t* to) EDGERT_LAMBDA {
    widen16(row + at, to);
    widen16(row + at + 16, to + 16);
  });
}

void blend_floats(const float* const* rows, const float* weights, int count, int channels,
                  int channel_pitch, int size, Finish finish, const Sink& sink) {
  const bool is_long = (count > 2 || finish != Finish::kNothing) && size >= 4 * kBlock;
  const auto blend = channels == 1 ? (is_long ? blend_floats_of<1, 4> : blend_floats_of<1, 1>)
                                   : (is_long ? blend_floats_of<3, 4> : blend_floats_of<3, 1>);
  blend(rows, weights, count, channel_pitch, size, finish, sink);
}

void unpack(Packing packing, int bits, const std::uint8_t* row, int size, std::int16_t* out) {
  if (packing != Packing::kWords || size < kWords) {
    const int done = packing == Packing::kWords ? 0 : unpack_bits(bits, row, size, out);
    return scalar_kernels().unpack(packing, bits, row + done / 8 * bits, size - done, out + done);
  }
  const WordScale scale(bits);
  for_each_block<kWords>(
      size, [&](std::ptrdiff_t x) EDGERT_LAMBDA { store(out + x, scale(load(row + 2 * x))); });
}

}  // namespace edgert::preprocess::vectorised
