// Resampling along a row.
#include "preprocess/kernels/simd.h"

namespace edgert::preprocess::vectorised {
namespace {

// The two neighbouring samples of eight pixels, as one vector of 16-bit pairs for each channel.
template <Gather kGather, int kChannels>
EDGERT_INLINE void gather_pairs(const PairBlock& block, const std::uint8_t* row,
                                const Ints* to_channel, Ints* pairs) {
  const std::int32_t* at = block.offset;
  const Ints mask = load(block.shuffle[0]);
  if constexpr (kGather == Gather::kWindowOf4 || kGather == Gather::kDword) {
    const Ints bytes =
        kGather == Gather::kDword ? gather32(row, at) : load_halves(row + at[0], row + at[4]);
    unrolled<kChannels>([&](int c) EDGERT_LAMBDA {
      pairs[c] = shuffle(bytes, c == 0 ? mask : add16(mask, to_channel[c]));
    });
  } else {
    const bool windows = kGather == Gather::kWindowOf2;
    const Ints front = windows ? load_halves(row + at[0], row + at[4]) : gather64(row, at);
    const Ints back = windows ? load_halves(row + at[2], row + at[6]) : gather64(row, at + 2);
    split_channels<kChannels>(front, back, mask, load(block.shuffle[1]), to_channel[kChannels - 1],
                              pairs);
  }
}

template <Gather kGather, int kChannels, int kRows, bool kWords = false>
void sample_pairs_of(const RowFilter& filter, const RowPair& rows, const Sink& sink) {
  // The second row's weight is taken relative to the first, which goes into the gain.
  const Output<kChannels> out(sink, rows.weight[0] / kPairWeightUnit);
  const Floats second_weight = splat(kRows == 2 ? rows.weight[1] / rows.weight[0] : 0);
  Ints to_channel[kChannels];
  unrolled<kChannels>(
      [&](int c) EDGERT_LAMBDA { to_channel[c] = splat16(filter.offset[c] - filter.offset[0]); });
  const std::uint8_t* const row[2] = {rows.row[0], rows.row[kRows - 1]};
  const WordScale scale(filter.word_bits);
  Prefetcher<2> prefetcher(rows.next, (filter.size + kBlock - 1) / kBlock);
  const PairBlock* block = filter.blocks;
  for_each_block(filter.size, [&](std::ptrdiff_t x) EDGERT_LAMBDA {
    prefetcher.step();
    const Ints weights = load(block->weight);
    Ints pairs[kRows][kChannels];
    unrolled<kRows>([&](int r) EDGERT_LAMBDA {
      gather_pairs<kGather, kChannels>(*block, row[r], to_channel, pairs[r]);
      if constexpr (kWords) pairs[r][0] = scale(pairs[r][0]);
    });
    unrolled<kChannels>([&](int c) EDGERT_LAMBDA {
      Floats value = to_floats(dot_pairs(pairs[0][c], weights));
      if constexpr (kRows == 2) {
        value = mul_add(to_floats(dot_pairs(pairs[1][c], weights)), second_weight, value);
      }
      out.put(c, x, value);
    });
    ++block;
  });
}

template <Gather kGather>
void sample_pairs_by(const RowFilter& filter, const RowPair& rows, const Sink& sink) {
  static constexpr decltype(&sample_pairs) kVariants[4][2] = {
      {sample_pairs_of<kGather, 1, 1, true>, sample_pairs_of<kGather, 1, 2, true>},
      {sample_pairs_of<kGather, 1, 1>, sample_pairs_of<kGather, 1, 2>},
      {sample_pairs_of<kGather, 2, 1>, sample_pairs_of<kGather, 2, 2>},
      {sample_pairs_of<kGather, 3, 1>, sample_pairs_of<kGather, 3, 2>}};
  kVariants[filter.word_bits != 0 ? 0 : filter.channels][rows.count - 1](filter, rows, sink);
}

// The weights of one load for pixels j and j + 4, repeated for each channel.
template <int kTapsPerLoad>
EDGERT_INLINE void spread_weights(const std::int16_t* table, Ints* weights) {
  if constexpr (kTapsPerLoad == 8) {
    unrolled<4>([&](int j) EDGERT_LAMBDA { weights[j] = load(table + 16 * j); });
  } else if constexpr (kTapsPerLoad == 4) {
    unrolled<2>([&](int j) EDGERT_LAMBDA {
      const Ints both = load(table + 16 * j);
      weights[2 * j] = low64s(both, both);
      weights[2 * j + 1] = high64s(both, both);
    });
  } else {
    const Ints all = load(table);
    weights[0] = repeat32<0>(all);
    weights[1] = repeat32<1>(all);
    weights[2] = repeat32<2>(all);
    weights[3] = repeat32<3>(all);
  }
}

template <int kTapsPerLoad, int kChannels>
void filter_row_of(const RowFilter& filter, const std::int16_t* row, Ahead ahead,
                   const Sink& sink) {
  const Output<kChannels> out(sink, filter.weight_unit);
  const Ints mask = load_halves(filter.shuffle, filter.shuffle);
  const int advance = kTapsPerLoad * filter.step;
  const int loads = filter.loads;
  const std::int32_t* starts = filter.starts;
  const std::int16_t* table = filter.fixed_weights;
  Prefetcher<1> prefetcher(&ahead, (filter.size + kBlock - 1) / kBlock);
  for_each_block(filter.size, [&](std::ptrdiff_t x) EDGERT_LAMBDA {
    prefetcher.step();
    PairSum sums[4];
    const std::int16_t* from = row;
    for (int k = 0; k < loads; ++k, from += advance, table += kTapsPerLoad * kBlock) {
      Ints weights[4];
      spread_weights<kTapsPerLoad>(table, weights);
      unrolled<4>([&](int j) EDGERT_LAMBDA {
        const Ints samples = load_halves(from + starts[j], from + starts[j + 4]);
        sums[j].add(kTapsPerLoad == 8 ? samples : shuffle(samples, mask), weights[j]);
      });
    }
    Ints parts[4] = {sums[0].total(), sums[1].total(), sums[2].total(), sums[3].total()};
    transpose4(parts);
    constexpr int kPartsPerChannel = kTapsPerLoad / 2;
    unrolled<kChannels>([&](int c) EDGERT_LAMBDA {
      Ints total = parts[c * kPartsPerChannel];
      unrolled<kPartsPerChannel - 1>([&](int part) EDGERT_LAMBDA {
        total = add32(total, parts[c * kPartsPerChannel + part + 1]);
      });
      out.put(c, x, to_floats(total));
    });
    starts += kBlock;
  });
}

}  // namespace

void sample_pairs(const RowFilter& filter, const RowPair& rows, const Sink& sink) {
  switch (filter.gather) {
    case Gather::kWindowOf4:
      return sample_pairs_by<Gather::kWindowOf4>(filter, rows, sink);
    case Gather::kWindowOf2:
      return sample_pairs_by<Gather::kWindowOf2>(filter, rows, sink);
    case Gather::kDword:
      return sample_pairs_by<Gather::kDword>(filter, rows, sink);
    case Gather::kQword:
      return sample_pairs_by<Gather::kQword>(filter, rows, sink);
  }
}

void filter_row(const RowFilter& filter, const std::int16_t* row, Ahead ahead, const Sink& sink) {
  if (filter.fixed_weights == nullptr) return scalar_kernels().filter_row(filter, row, ahead, sink);
  const bool fewer = filter.channels < (filter.taps_per_load == 4 ? 2 : 3);
  if (filter.taps_per_load == 8) return filter_row_of<8, 1>(filter, row, ahead, sink);
  if (filter.taps_per_load == 4) {
    return fewer ? filter_row_of<4, 1>(filter, row, ahead, sink)
                 : filter_row_of<4, 2>(filter, row, ahead, sink);
  }
  return fewer ? filter_row_of<2, 2>(filter, row, ahead, sink)
               : filter_row_of<2, 3>(filter, row, ahead, sink);
}

}  // namespace edgert::preprocess::vectorised
