#include "preprocess/tables.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace edgert::preprocess {
namespace {

constexpr std::uint8_t kZeroByte = 0x80;  // A shuffle index that yields zero.

int sample_bytes(const RowFilter& filter) { return filter.word_bits == 0 ? 1 : 2; }

int block_count(int size) { return (size + kBlock - 1) / kBlock; }

// The output pixel in a lane of a block. The last block overlaps the one before it.
int pixel_at(int block, int lane, int size) {
  return std::min(std::min(block * kBlock, std::max(size - kBlock, 0)) + lane, size - 1);
}

// The most fraction bits, up to `most`, at which every weight fits in 16 bits and no sum of
// `largest_sample`s overflows 32.
int fraction_bits(const Taps& taps, int most, double largest_sample) {
  float heaviest = 0;
  float largest_sum = 0;
  for (int i = 0; i < taps.size(); ++i) {
    float positive = 0;
    for (int k = 0; k < taps.count[i]; ++k) {
      heaviest = std::max(heaviest, std::abs(taps.weights_of(i)[k]));
      positive += std::max(taps.weights_of(i)[k], 0.0F);
    }
    largest_sum = std::max(largest_sum, positive);
  }
  int bits = most;
  while (std::ldexp(heaviest, bits) > 32760 ||
         std::ldexp(largest_sum * largest_sample, bits) > 2.1e9) {
    --bits;
  }
  return bits;
}

// Rounds the running sum rather than each weight, so that they add up exactly and a flat picture
// stays flat.
template <typename Put>
void quantize(const Taps& taps, int sample, int bits, const Put& put) {
  const double unit = 1 << bits;
  double sum = 0;
  long given = 0;
  for (int k = 0; k < taps.count[sample]; ++k) {
    sum += taps.weights_of(sample)[k];
    const long due = k + 1 == taps.count[sample] ? 1L << bits : std::lrint(sum * unit);
    put(k, static_cast<std::int16_t>(due - given));
    given = due;
  }
}

struct GatherShape {
  Gather gather;
  int pixels_per_load;
  int load_bytes;
  int pixels_per_half;  // In each 16-byte half of a loaded vector.
};

// Cheapest first. The last fits every format.
constexpr std::array kGatherShapes{
    GatherShape{Gather::kWindowOf4, 4, kWindowBytes, 4},
    GatherShape{Gather::kWindowOf2, 2, kWindowBytes, 2},
    GatherShape{Gather::kDword, 1, 4, 4},
    GatherShape{Gather::kQword, 1, 8, 2},
};

struct ByteRange {
  int begin;
  int end;
};

// The bytes that `pixels` lanes of a block read, from `lane` on.
ByteRange bytes_read(const RowFilter& filter, int block, int lane, int pixels) {
  const int a = pixel_at(block, lane, filter.size);
  const int b = pixel_at(block, lane + pixels - 1, filter.size);
  int first = filter.first[a];
  int last = first;
  for (int x = a; x <= b; ++x) {
    first = std::min(first, filter.first[x]);
    last = std::max(last, filter.first[x] + filter.count[x] - 1);
  }
  return {(first * filter.step + filter.offset[0]) * sample_bytes(filter),
          (last * filter.step + filter.offset[filter.channels - 1] + 1) * sample_bytes(filter)};
}

bool fits(const RowFilter& filter, const GatherShape& shape) {
  for (int block = 0; block < block_count(filter.size); ++block) {
    for (int lane = 0; lane < kBlock; lane += shape.pixels_per_load) {
      const auto [begin, end] = bytes_read(filter, block, lane, shape.pixels_per_load);
      if (end - begin > shape.load_bytes) return false;
    }
  }
  return true;
}

// Writes the four shuffle indices that turn a pixel's two samples into 16-bit values.
void write_pair_indices(const RowFilter& filter, int x, int first_byte, std::uint8_t* indices) {
  for (int tap = 0; tap < 2; ++tap) {
    const int at =
        first_byte + (filter.count[x] > 1 ? tap : 0) * filter.step * sample_bytes(filter);
    indices[2 * tap] = static_cast<std::uint8_t>(at);
    indices[2 * tap + 1] =
        sample_bytes(filter) == 2 ? static_cast<std::uint8_t>(at + 1) : kZeroByte;
  }
}

// With four pixels a half, shuffle[0] yields channel 0 of all four. With two, shuffle[0] serves
// lanes 0, 1, 4, 5 and shuffle[1] the rest, and each yields channel 0 of both, then channel 1.
void fill_block(const RowFilter& filter, const GatherShape& shape, int row_bytes, int index,
                PairBlock& block) {
  block = {};
  int load_at = 0;
  for (int lane = 0; lane < kBlock; ++lane) {
    if (lane % shape.pixels_per_load == 0) {
      const int wanted = bytes_read(filter, index, lane, shape.pixels_per_load).begin;
      load_at = std::max(std::min(wanted, row_bytes - shape.load_bytes), 0);
    }
    block.offset[lane] = load_at;
    const int x = pixel_at(index, lane, filter.size);
    const int right = static_cast<int>(
        filter.weights[static_cast<std::size_t>(x) * filter.pitch + 1] * kPairWeightUnit + 0.5F);
    block.weight[2 * lane] = static_cast<std::int16_t>(kPairWeightUnit - right);
    block.weight[2 * lane + 1] = static_cast<std::int16_t>(right);

    const int slot = lane % shape.pixels_per_half;
    const int landed_at = shape.pixels_per_load == 1 ? slot * shape.load_bytes : 0;
    const int pixel_byte =
        filter.first[x] * filter.step * sample_bytes(filter) - load_at + landed_at;
    std::uint8_t* indices =
        block.shuffle[lane % 4 / shape.pixels_per_half] + lane / 4 * 16 + slot * 4;
    write_pair_indices(filter, x, pixel_byte + filter.offset[0], indices);
    if (shape.pixels_per_half == 2 && filter.channels > 1) {
      write_pair_indices(filter, x, pixel_byte + filter.offset[1], indices + 8);
    }
  }
}

// The most output pixels, in fours, of which every run reads at most kStripPixels. 0 if none.
int longest_strip(const std::vector<std::int32_t>& starts, int pairs) {
  const int size = static_cast<int>(starts.size());
  const auto fits_all = [&](int length) {
    for (int x = 0; x < size; x += length) {
      const auto [lowest, highest] =
          std::minmax_element(starts.begin() + x, starts.begin() + std::min(x + length, size));
      if (2 * (*highest - *lowest + pairs) > kStripPixels) return false;
    }
    return true;
  };
  const int span = std::abs(starts.back() - starts.front()) + 1;
  int length = std::min((kStripPixels / 2 - pairs) * size / span, size) / 4 * 4;
  while (length > 0 && !fits_all(length)) length -= 4;
  return length;
}

}  // namespace

void RowTables::describe(const Taps& taps, const Component& component) {
  filter_ = {};
  filter_.size = taps.size();
  filter_.channels = component.channels;
  filter_.step = component.step;
  std::copy(component.offset.begin(), component.offset.end(), filter_.offset);
  filter_.first = taps.first.data();
  filter_.count = taps.count.data();
  filter_.weights = taps.weights.data();
  filter_.pitch = taps.pitch;
}

void RowTables::build_pairs(const Taps& taps, const Component& component, int word_bits,
                            int row_bytes) {
  describe(taps, component);
  filter_.word_bits = word_bits;
  const GatherShape& shape = *std::find_if(kGatherShapes.begin(), kGatherShapes.end() - 1,
                                           [&](const auto& each) { return fits(filter_, each); });
  blocks_.resize(block_count(taps.size()));
  for (int index = 0; index < block_count(taps.size()); ++index) {
    fill_block(filter_, shape, row_bytes, index, blocks_[index]);
  }
  filter_.gather = shape.gather;
  filter_.blocks = blocks_.data();
}

void RowTables::build_wide(const Taps& taps, const Component& component) {
  describe(taps, component);
  // Past this, 15-bit weights are too coarse, and the kernel takes the float taps instead.
  constexpr int kMostFixedTaps = 256;
  if (taps.widest > kMostFixedTaps) return;

  const int per_load = 8 / component.step;  // 8, 4, 2 and 2 taps for steps of 1 to 4.
  const int loads = (taps.widest + per_load - 1) / per_load;
  const int bits = fraction_bits(taps, 15, 32767);
  for (int slot = 0; slot < 8; ++slot) {
    const int channel = std::min(slot / per_load, component.channels - 1);
    const int sample = slot % per_load * component.step + component.offset[channel];
    filter_.shuffle[2 * slot] = static_cast<std::uint8_t>(2 * sample);
    filter_.shuffle[2 * slot + 1] = static_cast<std::uint8_t>(2 * sample + 1);
  }
  const int lanes = block_count(taps.size()) * kBlock;
  starts_.resize(lanes);
  weights_.assign(static_cast<std::size_t>(lanes) * loads * per_load, 0);
  for (int i = 0; i < lanes; ++i) {
    const int block = i / kBlock;
    const int lane = i % kBlock;
    const int x = pixel_at(block, lane, taps.size());
    starts_[i] = taps.first[x] * component.step;
    // Lanes 0 to 3 fill the low halves of a load's vectors, and 4 to 7 the high ones.
    const int in_half = lane % 4 * per_load;
    const int place = in_half / 8 * 16 + lane / 4 * 8 + in_half % 8;
    quantize(taps, x, bits, [&](int k, std::int16_t weight) {
      weights_[(block * loads + k / per_load) * per_load * kBlock + place + k % per_load] = weight;
    });
  }
  filter_.taps_per_load = per_load;
  filter_.loads = loads;
  filter_.starts = starts_.data();
  filter_.fixed_weights = weights_.data();
  filter_.weight_unit = std::ldexp(1.0F, -bits);
}

// Source pixels go in pairs, and `starts` and `loads` count those. Output pixels go in fours, with
// the weights of a pair for each of the four in turn.
void RowTables::build_band(const Taps& taps, const Component& component) {
  describe(taps, component);
  // Each four bytes are pixels 0, 2, 1 and 3 of one channel, so that its even bytes are a pair.
  for (int i = 0; i < kWindowBytes; ++i) {
    const int pixel = i / 4 / component.channels * 4 + i % 2 * 2 + i % 4 / 2;
    const int byte = pixel * component.step + component.offset[i / 4 % component.channels];
    filter_.shuffle[i] = static_cast<std::uint8_t>(byte % kWindowBytes);
  }
  const int size = (taps.size() + 3) / 4 * 4;
  starts_.resize(size);
  int pairs = 0;
  for (int i = 0; i < size; ++i) {
    const int x = std::min(i, taps.size() - 1);
    starts_[i] = taps.first[x] / 2;
    pairs = std::max(pairs, (taps.first[x] % 2 + taps.count[x] + 1) / 2);
  }
  const int bits = fraction_bits(taps, 22, 255);
  weights_.assign(static_cast<std::size_t>(size) * pairs * 2, 0);
  for (int x = 0; x < taps.size(); ++x) {
    quantize(taps, x, bits, [&](int k, std::int16_t weight) {
      const int tap = k + taps.first[x] % 2;
      weights_[(x / 4 * pairs + tap / 2) * 8 + x % 4 * 2 + tap % 2] = weight;
    });
  }
  filter_.strip_size = longest_strip(starts_, pairs);
  filter_.loads = pairs;
  filter_.starts = starts_.data();
  filter_.fixed_weights = weights_.data();
  filter_.weight_unit = std::ldexp(1.0F, -bits);
}

void ColumnWeights::build(const Taps& taps) {
  const bool coarse =
      taps.widest <= kMostCoarseRows && std::none_of(taps.weights.begin(), taps.weights.end(),
                                                     [](float weight) { return weight < 0; });
  shift_ = coarse ? kCoarseShift : fraction_bits(taps, 22, 255);
  pitch_ = taps.widest + 1;
  weights_.assign(static_cast<std::size_t>(taps.size()) * pitch_, 0);
  for (int row = 0; row < taps.size(); ++row) {
    std::int16_t* to = weights_.data() + static_cast<std::size_t>(row) * pitch_;
    quantize(taps, row, shift_, [&](int k, std::int16_t weight) { to[k] = weight; });
  }
}

}  // namespace edgert::preprocess
