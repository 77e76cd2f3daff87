// A wide filter along eight rows at once. With a row in each lane, all lanes share each weight and
// nothing is summed across a vector, which repays turning the bytes on their side first.
#include "preprocess/kernels/simd.h"

namespace edgert::preprocess::vectorised {
namespace {

// Writes a vector for each channel of each two pixels from `begin` to `end`, in which every lane
// holds a row's two samples in 16 bits. One load of a row has kQuads times four pixels.
template <int kQuads, int kChannels>
EDGERT_INLINE void turn_strip(const RowFilter& filter, const RowBand& band, int begin, int end,
                              Ints* strip) {
  static constexpr std::uint8_t kOddBytes[16] = {1, 0x80, 3,  0x80, 5,  0x80, 7,  0x80,
                                                 9, 0x80, 11, 0x80, 13, 0x80, 15, 0x80};
  const Ints odd_bytes = load_halves(kOddBytes, kOddBytes);
  const Ints even_bytes = splat16(0xff);
  const Ints usual_mask = load_halves(filter.shuffle, filter.shuffle);
  const std::uint8_t* rows[kBandRows];
  unrolled<kBandRows>([&](int r) EDGERT_LAMBDA { rows[r] = band.rows[r]; });
  const auto turn = [&](std::ptrdiff_t at, Ints mask) EDGERT_LAMBDA {
    Ints quads[4];
    unrolled<4>([&](int r) EDGERT_LAMBDA {
      quads[r] = shuffle(load_halves(rows[r] + at, rows[r + 4] + at), mask);
    });
    transpose4(quads);
    unrolled<kQuads * kChannels>([&](int i) EDGERT_LAMBDA {
      Ints* to = strip + i / kChannels * 2 * kChannels + i % kChannels;
      to[0] = bit_and(quads[i], even_bytes);
      to[kChannels] = shuffle(quads[i], odd_bytes);
    });
    strip += 2 * kQuads * kChannels;
  };
  const std::ptrdiff_t advance = 4 * kQuads * filter.step;
  const std::ptrdiff_t last_load = band.row_bytes - kWindowBytes;
  const std::ptrdiff_t stop = std::ptrdiff_t{end} * filter.step;
  const std::ptrdiff_t usual_stop = stop <= last_load ? stop : last_load + 1;
  std::ptrdiff_t at = std::ptrdiff_t{begin} * filter.step;
  for (; at < usual_stop; at += advance) turn(at, usual_mask);
  // No load passes the row's end. Pixels beyond it get any value, since their weights are zero.
  for (; at < stop; at += advance)
    turn(last_load, add16(usual_mask, splat16(static_cast<int>((at - last_load) % 16) * 0x101)));
}

template <int kQuads, int kChannels>
void filter_band_of(const RowFilter& filter, const RowBand& band, const Sink& sink) {
  constexpr int kAtOnce = kChannels == 1 ? 4 : 2;  // Pixels, whose sums must stay in registers.
  constexpr float kUnbounded = 1e9F;
  const Output<kChannels> out(sink, filter.weight_unit);
  const std::ptrdiff_t pairs = filter.loads;
  const std::ptrdiff_t pitch = band.out_pitch;
  const std::int32_t* starts = filter.starts;
  const std::int16_t* weights = filter.fixed_weights;
  const int size = (filter.size + 3) / 4 * 4;
  const Floats lowest_value = splat(band.clamps ? 0 : -kUnbounded);
  const Floats highest_value = splat(band.clamps ? 255 : kUnbounded);
  Prefetcher<1> prefetcher(&band.ahead, size / 4);
  Ints strip[(kStripPixels + kWindowBytes) / 2 * kChannels];
  for (int x = 0; x < size;) {
    const int stop = x + filter.strip_size < size ? x + filter.strip_size : size;
    int lowest = starts[x];
    int highest = starts[x];
    for (int i = x; i < stop; ++i) {
      lowest = starts[i] < lowest ? starts[i] : lowest;
      highest = starts[i] > highest ? starts[i] : highest;
    }
    turn_strip<kQuads, kChannels>(filter, band, 2 * lowest, 2 * (highest + filter.loads), strip);
    for (; x < stop; x += 4) {
      prefetcher.step();
      Ints totals[kChannels][4];
      unrolled<4 / kAtOnce>([&](int part) EDGERT_LAMBDA {
        const Ints* from[kAtOnce];
        unrolled<kAtOnce>([&](int p) EDGERT_LAMBDA {
          from[p] = strip + (starts[x + part * kAtOnce + p] - lowest) * kChannels;
        });
        PairSum sums[kAtOnce][kChannels];
#pragma GCC unroll 2
        for (std::ptrdiff_t k = 0; k < pairs; ++k) {
          unrolled<kAtOnce>([&](int p) EDGERT_LAMBDA {
            const Ints weight = broadcast32(weights + 8 * k + 2 * (part * kAtOnce + p));
            unrolled<kChannels>(
                [&](int c) EDGERT_LAMBDA { sums[p][c].add(from[p][k * kChannels + c], weight); });
          });
        }
        unrolled<kAtOnce * kChannels>([&](int i) EDGERT_LAMBDA {
          const int p = i / kChannels;
          totals[i % kChannels][part * kAtOnce + p] = sums[p][i % kChannels].total();
        });
      });
      weights += 8 * pairs;
      unrolled<kChannels>([&](int c) EDGERT_LAMBDA {
        transpose4(totals[c]);
        unrolled<4>([&](int r) EDGERT_LAMBDA {
          float* to = out.row[c] + r * pitch + x;
          const Floats values = mul_add(to_floats(totals[c][r]), out.gain[c], out.bias[c]);
          store_float_halves(to, to + 4 * pitch, min(max(values, lowest_value), highest_value));
        });
      });
    }
  }
}

}  // namespace

void filter_band(const RowFilter& filter, const RowBand& band, const Sink& sink) {
  if (filter.step == 1) return filter_band_of<4, 1>(filter, band, sink);
  if (filter.step == 2) {
    return filter.channels == 1 ? filter_band_of<2, 1>(filter, band, sink)
                                : filter_band_of<2, 2>(filter, band, sink);
  }
  return filter.channels == 2 ? filter_band_of<1, 2>(filter, band, sink)
                              : filter_band_of<1, 3>(filter, band, sink);
}

}  // namespace edgert::preprocess::vectorised
