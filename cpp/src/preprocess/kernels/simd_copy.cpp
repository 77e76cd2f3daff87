// Pictures that need no filter, in 8 and 16-bit arithmetic.
#include "preprocess/kernels/simd.h"

namespace edgert::preprocess::vectorised {
namespace {

// Shuffles that move samples to the tops of 16-bit lanes.
constexpr std::uint8_t kZ = 0x80;
constexpr std::uint8_t kEvens[16] = {kZ, 0, kZ, 2, kZ, 4, kZ, 6, kZ, 8, kZ, 10, kZ, 12, kZ, 14};
constexpr std::uint8_t kOdds[16] = {kZ, 1, kZ, 3, kZ, 5, kZ, 7, kZ, 9, kZ, 11, kZ, 13, kZ, 15};
constexpr std::uint8_t kFront[16] = {kZ, 0, kZ, 1, kZ, 2, kZ, 3, kZ, 4, kZ, 5, kZ, 6, kZ, 7};
constexpr std::uint8_t kBack[16] = {kZ, 8, kZ, 9, kZ, 10, kZ, 11, kZ, 12, kZ, 13, kZ, 14, kZ, 15};
// Shuffles that sort alternate bytes apart, and back together.
constexpr std::uint8_t kEvensFirst[16] = {0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15};
constexpr std::uint8_t kOddsFirst[16] = {1, 3, 5, 7, 9, 11, 13, 15, 0, 2, 4, 6, 8, 10, 12, 14};
constexpr std::uint8_t kZip[16] = {0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15};

template <int kChromaStep, bool kInterleaved>
void decode_yuv_of(const YuvRow& given, int size, std::uint8_t* const* out) {
  const YuvRow row = given;
  std::uint8_t* const to[3] = {out[0], out[1], out[2]};
  const bool luma_first = row.y < row.u;
  const std::uint8_t* packed = luma_first ? row.y : row.u;
  const std::uint8_t* luma_to_front = luma_first ? kEvensFirst : kOddsFirst;
  const Ints unpacking = load_halves(luma_to_front, luma_to_front);
  const Ints evens = load_halves(kEvens, kEvens);
  const Ints odds = load_halves(kOdds, kOdds);
  const Ints halves = load_halves(kFront, kBack);
  const Ints zip = load_halves(kZip, kZip);
  Ints weight[3][3];
  Ints offset[3];
  unrolled<3>([&](int c) EDGERT_LAMBDA {
    unrolled<3>([&](int i) EDGERT_LAMBDA { weight[c][i] = splat16(row.weight[c][i]); });
    offset[c] = splat16(row.offset[c]);
  });
  const auto lifted = [](Ints bytes, Ints mask)
                          EDGERT_LAMBDA { return halve_unsigned16(shuffle(bytes, mask)); };

  for_each_block<kByteBlock>(size, [&](std::ptrdiff_t x) EDGERT_LAMBDA {
    Ints luma, u, v;
    if constexpr (kChromaStep == 1) {
      luma = load(row.y + x);
      u = lifted(load_halves(row.u + x / 2, row.u + x / 2), halves);
      v = lifted(load_halves(row.v + x / 2, row.v + x / 2), halves);
    } else {
      Ints chroma;
      if constexpr (kChromaStep == 2) {
        luma = load(row.y + x);
        chroma = load(row.u + x);
      } else {
        const std::uint8_t* from = packed + 2 * x;
        const Ints front = shuffle(load_halves(from, from + 32), unpacking);
        const Ints back = shuffle(load_halves(from + 16, from + 48), unpacking);
        luma = low64s(front, back);
        chroma = high64s(front, back);
      }
      u = lifted(chroma, evens);
      v = lifted(chroma, odds);
    }
    // Luma has the same weight in every colour.
    const Ints even = mul_fraction16(lifted(luma, evens), weight[0][0]);
    const Ints odd = mul_fraction16(lifted(luma, odds), weight[0][0]);
    Ints colors[3];
    unrolled<3>([&](int c) EDGERT_LAMBDA {
      const Ints tint =
          add16(add16(mul_fraction16(u, weight[c][1]), mul_fraction16(v, weight[c][2])), offset[c]);
      colors[c] = shuffle(narrow16<5>(add16(even, tint), add16(odd, tint)), zip);
      if constexpr (!kInterleaved) store(to[c] + x, colors[c]);
    });
    if constexpr (kInterleaved) store3(to[0] + 3 * x, colors[0], colors[1], colors[2]);
  });
}

}  // namespace

void widen(const std::uint8_t* row, int word_bits, int size, const Sink& sink) {
  const Output<1> out(sink, 1);
  const WordScale scale(word_bits);
  const auto run = [&](const auto& samples_at) EDGERT_LAMBDA {
    for_each_block<kByteBlock>(size, [&](std::ptrdiff_t x) EDGERT_LAMBDA {
      unrolled<kByteBlock / kBlock>([&](int i) EDGERT_LAMBDA {
        out.put(0, x + i * kBlock, to_floats(samples_at(x + i * kBlock)));
      });
    });
  };
  if (word_bits == 0)
    return run([&](std::ptrdiff_t x) EDGERT_LAMBDA { return load_bytes(row + x); });
  run([&](std::ptrdiff_t x) EDGERT_LAMBDA { return scale(load_words(row + 2 * x)); });
}

void halve(const std::uint8_t* upper, const std::uint8_t* lower, int size, std::uint8_t* out) {
  const auto sums = [&](std::ptrdiff_t at) EDGERT_LAMBDA {
    const Ints above = add_byte_pairs(load_halves(upper + at, upper + at + 32));
    const Ints below = add_byte_pairs(load_halves(lower + at, lower + at + 32));
    return add16(add16(above, below), splat16(2));
  };
  for_each_block<kByteBlock>(size, [&](std::ptrdiff_t x) EDGERT_LAMBDA {
    store(out + x, narrow16<2>(sums(2 * x), sums(2 * x + 16)));
  });
}

void reorder(const std::uint8_t* row, int step, const int* order, int size, std::uint8_t* out) {
  std::uint8_t indices[16] = {};
  for (int i = 0; i < 12; ++i) indices[i] = static_cast<std::uint8_t>(i / 3 * step + order[i % 3]);
  const Ints mask = load_halves(indices, indices);
  // Each half moves four pixels but touches 16 bytes, so the last two pixels are left over.
  int x = 0;
  for (; x + kBlock + 2 <= size; x += kBlock) {
    const std::uint8_t* from = row + step * x;
    store_halves(out + 3 * x, out + 3 * x + 12, shuffle(load_halves(from, from + 4 * step), mask));
  }
  scalar_kernels().reorder(row + step * x, step, order, size - x, out + 3 * x);
}

void decode_yuv(const YuvRow& row, int size, std::uint8_t* const* out) {
  static constexpr decltype(&decode_yuv) kVariants[3][2] = {
      {decode_yuv_of<1, false>, decode_yuv_of<1, true>},
      {decode_yuv_of<2, false>, decode_yuv_of<2, true>},
      {decode_yuv_of<4, false>, decode_yuv_of<4, true>}};
  kVariants[row.chroma_step / 2][out[1] == nullptr ? 1 : 0](row, size, out);
}

}  // namespace edgert::preprocess::vectorised
