// Sampling along a slanted line.
#include "preprocess/kernels/simd.h"

namespace edgert::preprocess::vectorised {
namespace {

// Addresses are worked out for this many pixels before any is read, so that the loads never wait
// for the arithmetic.
constexpr int kRun = 64;
constexpr float kLanes[kBlock] = {0, 1, 2, 3, 4, 5, 6, 7};

struct Addresses {
  std::int32_t upper[kRun];  // Bytes from the plane's start to the load in each of the two rows.
  std::int32_t lower[kRun];
  std::int32_t skip[kRun];     // Bytes by which the load was moved back to stay within its row.
  std::int32_t weights[kRun];  // Two 16-bit horizontal weights.
  float fraction[kRun];        // The weight of the lower row.
};

struct Position {
  Ints first;  // In the component's own pixels.
  Ints second;
  Floats fraction;
};

EDGERT_INLINE Position locate(Floats position, int size, int shift, bool nearest) {
  Floats inside = min(max(position, splat(0)), splat(static_cast<float>(size - 1)));
  if (nearest) inside = floor(add(inside, splat(0.5F)));
  const Ints first = truncate(inside);
  const Ints second = min32(add32(first, splat32(1)), splat32(size - 1));
  return {shift_right32(first, splat32(shift)), shift_right32(second, splat32(shift)),
          sub(inside, to_floats(first))};
}

void find_addresses(const WarpSource& source_in, const WarpLine& line_in, int begin, int size,
                    int load_bytes, Addresses& to) {
  const WarpSource source = source_in;  // Copies, which the stores below cannot be taken to change.
  const WarpLine line = line_in;
  const Ints stride = splat32(static_cast<int>(source.stride));
  const Ints pixel_bytes = splat32(source.deep ? 2 : source.step);
  for (int i = 0; i < size; i += kBlock) {
    const Floats along = add(load_floats(kLanes), splat(static_cast<float>(begin + i)));
    const Position x = locate(mul_add(along, splat(line.dx), splat(line.x)), source.width,
                              source.shift_x, source.nearest);
    const Position y = locate(mul_add(along, splat(line.dy), splat(line.y)), source.height,
                              source.shift_y, source.nearest);
    const Ints wanted = add32(dot_pairs(x.first, pixel_bytes), splat32(source.offset[0]));
    const Ints column = min32(wanted, splat32(source.row_bytes - load_bytes));
    const Ints upper = add32(mul32(y.first, stride), column);
    store(to.upper + i, upper);
    store(to.lower + i, add32(upper, bit_and(greater32(y.second, y.first), stride)));
    store(to.skip + i, sub32(wanted, column));
    // Where both taps fall on one pixel, whatever follows it in memory gets no weight.
    const Ints right =
        bit_and(round(mul(x.fraction, splat(kPairWeightUnit))), greater32(x.second, x.first));
    const Ints left = sub32(splat32(kPairWeightUnit), right);
    store(to.weights + i, bit_or(left, shift_left32(right, splat32(16))));
    store_floats(to.fraction + i, y.fraction);
  }
}

enum class Load { kBytesInDword, kBytesInQword, kWords };

// The shuffle that picks channel 0 (or 0 and 1) when no load has been moved back.
template <Load kLoad>
EDGERT_INLINE Ints pair_mask(const WarpSource& source) {
  std::uint8_t mask[16];
  for (int slot = 0; slot < 4; ++slot) {
    const int channel = kLoad == Load::kBytesInQword ? slot / 2 : 0;
    const int pixel = kLoad == Load::kBytesInQword ? slot % 2 * 8 : slot * 4;
    const int first = pixel + source.offset[channel] - source.offset[0];
    for (int tap = 0; tap < 2; ++tap) {
      const int at = first + tap * (kLoad == Load::kWords ? 2 : source.step);
      mask[4 * slot + 2 * tap] = static_cast<std::uint8_t>(at);
      mask[4 * slot + 2 * tap + 1] =
          static_cast<std::uint8_t>(kLoad == Load::kWords ? at + 1 : 0x80);
    }
  }
  return load_halves(mask, mask);
}

template <Load kLoad, int kChannels, int kRows>
void warp_of(const WarpSource& source, const WarpLine& line, int size, const Sink& sink) {
  const Output<kChannels> out(sink, 1.0F / kPairWeightUnit);
  const Ints mask = pair_mask<kLoad>(source);
  const Ints to_last = splat16(source.offset[kChannels - 1] - source.offset[0]);
  const WordScale scale(source.bits);
  const std::uint8_t* data = source.data;
  const std::uint8_t* later = data + source.ahead;

  const auto fetch = [&](const std::int32_t* at, Ints skip, Ints* pairs) EDGERT_LAMBDA {
    if constexpr (kLoad == Load::kBytesInQword) {
      split_channels<kChannels>(gather64(data, at), gather64(data, at + 2),
                                add16(mask, low64s(skip, skip)), add16(mask, high64s(skip, skip)),
                                to_last, pairs);
    } else if constexpr (kLoad == Load::kBytesInDword) {
      const Ints bytes = gather32(data, at);
      pairs[0] = shuffle(bytes, add16(mask, skip));
      if constexpr (kChannels == 2) pairs[1] = shuffle(bytes, add16(add16(mask, skip), to_last));
    } else {
      const Ints words = shuffle(gather32(data, at), add16(mask, mul16(skip, splat16(0x0101))));
      pairs[0] = scale(words);
    }
  };

  Addresses addresses;
  for (int done = 0, run = 0; done < size; done += run) {
    const int whole_blocks = (size - done) / kBlock * kBlock;
    run = whole_blocks == 0 ? kBlock : (whole_blocks < kRun ? whole_blocks : kRun);
    const int begin = whole_blocks == 0 && size > kBlock ? size - kBlock : done;
    find_addresses(source, line, begin, run, kLoad == Load::kBytesInQword ? 8 : 4, addresses);
    for (int i = 0; i < run; i += kBlock) {
      // Neighbouring samples share cache lines, so asking for every other one finds nearly all.
      unrolled<2>([&](int half) EDGERT_LAMBDA {
        __builtin_prefetch(later + addresses.upper[i + 4 * half], 0, 2);
        __builtin_prefetch(later + addresses.lower[i + 4 * half + 2], 0, 2);
      });
      Ints skip = load(addresses.skip + i);
      skip = bit_or(skip, shift_left32(skip, splat32(16)));
      const Ints weights = load(addresses.weights + i);
      Ints pairs[2][kChannels];
      fetch(addresses.upper + i, skip, pairs[0]);
      if constexpr (kRows == 2) fetch(addresses.lower + i, skip, pairs[1]);
      unrolled<kChannels>([&](int c) EDGERT_LAMBDA {
        Floats value = to_floats(dot_pairs(pairs[0][c], weights));
        if constexpr (kRows == 2) {
          const Floats rise = sub(to_floats(dot_pairs(pairs[1][c], weights)), value);
          value = mul_add(rise, load_floats(addresses.fraction + i), value);
        }
        out.put(c, begin + i, value);
      });
    }
  }
}

template <Load kLoad, int kChannels>
void warp_by(const WarpSource& source, const WarpLine& line, int size, const Sink& sink) {
  const auto variant = source.nearest ? warp_of<kLoad, kChannels, 1> : warp_of<kLoad, kChannels, 2>;
  variant(source, line, size, sink);
}

}  // namespace

void warp(const WarpSource& source, const WarpLine& line, int size, const Sink& sink) {
  const std::ptrdiff_t extent = source.stride * source.height;
  const bool fits_32_bits = extent < INT32_MAX && extent > INT32_MIN;
  if (!fits_32_bits || (source.deep && source.packing != Packing::kWords)) {
    return scalar_kernels().warp(source, line, size, sink);
  }
  if (source.deep) return warp_by<Load::kWords, 1>(source, line, size, sink);
  if (source.channels == 1) return warp_by<Load::kBytesInDword, 1>(source, line, size, sink);
  if (source.channels == 3) return warp_by<Load::kBytesInQword, 3>(source, line, size, sink);
  if (source.step == 2) return warp_by<Load::kBytesInDword, 2>(source, line, size, sink);
  warp_by<Load::kBytesInQword, 2>(source, line, size, sink);
}

}  // namespace edgert::preprocess::vectorised
