// Lays taps out the way that the SIMD kernels read them.
#pragma once

#include <cstdint>
#include <vector>

#include "data/pixel_format.h"
#include "preprocess/kernels/kernels.h"
#include "preprocess/taps.h"

namespace edgert::preprocess {

// Wider filters leave too little of a strip that the next does not turn again.
inline constexpr int kMostBandTaps = 128;

// Owns the tables behind a RowFilter. The Taps that it was built from must outlive it.
class RowTables {
 public:
  // For sample_pairs, over rows of `row_bytes` bytes. No sample has more than two taps.
  void build_pairs(const Taps& taps, const Component& component, int word_bits, int row_bytes);
  // For filter_row.
  void build_wide(const Taps& taps, const Component& component);
  // For filter_band. No sample has more than kMostBandTaps taps.
  void build_band(const Taps& taps, const Component& component);

  const RowFilter& filter() const { return filter_; }

 private:
  void describe(const Taps& taps, const Component& component);

  RowFilter filter_{};
  std::vector<PairBlock> blocks_;
  std::vector<std::int32_t> starts_;
  std::vector<std::int16_t> weights_;
};

// The weights of every output row for blend_bytes.
class ColumnWeights {
 public:
  void build(const Taps& taps);

  const std::int16_t* of(int row) const {
    return weights_.data() + static_cast<std::size_t>(row) * pitch_;
  }
  int shift() const { return shift_; }

 private:
  std::vector<std::int16_t> weights_;
  int pitch_ = 0;
  int shift_ = 0;
};

}  // namespace edgert::preprocess
