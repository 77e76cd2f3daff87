// dense() for panels of two vectors, in tiles of eight sums.
//
// Where a multiply-add takes four cycles and two start in each, eight sums just fill the units.
// Zen 3 then goes from tile to tile without a pause, whereas a tile of twelve loses 25 cycles.
// That holds only with next to no other work between tiles, so each ending has its own loop.
#pragma once

#include "backends/engine/kernels/dense.h"

namespace edgert::engine {

constexpr int kPairPixels = 4;
constexpr int kPair = 2 * kLanes;

enum class Feed {
  kAdjacent,  // Evenly spaced pixels, whose taps count up, in fours.
  kResidual,  // The same, with a residual.
  kTable,     // Any pixels and taps. Taps go three at a time, as suits RGB and 3x3 windows.
};

template <Curve kCurve>
static EDGERT_INLINE Floats curved(Floats x, Floats low, Floats high, Floats slope) {
  const auto zero = reinterpret_cast<Ints>(low);
  if constexpr (kCurve == Curve::kRelu) return larger(low, x);
  if constexpr (kCurve == Curve::kClamp) return smaller(high, larger(low, x));
  if constexpr (kCurve == Curve::kLeaky) return mul_add(below(zero, x), slope, above(zero, x));
  return x;
}

// For whole tiles of pixels, and for the channels from `channel` to `end`.
template <Feed kFeed, Curve kCurve>
static void pair_tiles(const DenseJob& job, int first, int last, std::ptrdiff_t channel,
                       std::ptrdiff_t end) {
  constexpr int kPixels = kPairPixels;
  constexpr int kVectors = 2;
  const Source source = *job.sources;
  const Ending& ending = job.ending;
  const std::ptrdiff_t pitch = ending.pitch;
  const std::ptrdiff_t residual_pitch = kFeed == Feed::kResidual ? ending.residual_pitch : 0;
  const auto depth = static_cast<std::ptrdiff_t>(source.depth);
  const std::int32_t* const threes_end = source.taps + source.depth / 3 * 3;
  const Floats low = splat(ending.spec.low);
  const Floats high = splat(ending.spec.high);
  for (; channel < end; channel += kPair) {
    const float* const biases = static_cast<const float*>(job.weights) + channel * (job.depth + 1);
    const float* const rows = biases + (1 + source.skipped) * kPair;
    Floats slope[kVectors] = {};
    if constexpr (kCurve == Curve::kLeaky) {
      EDGERT_FOR(v, kVectors) slope[v] = load(ending.slope + channel + v * kLanes);
    }
    const float* residual = nullptr;
    if constexpr (kFeed == Feed::kResidual)
      residual = ending.residual + first * residual_pitch + channel;
    float* out = ending.out + first * pitch + channel;
    const float* next = source.data + first * source.pitch;
    if constexpr (kFeed != Feed::kTable) next += *source.taps;
    for (std::ptrdiff_t pixel = first; pixel != last; pixel += kPixels) {
      const float* in[kPixels];
      Floats sums[kPixels][kVectors];
      EDGERT_FOR(p, kPixels) {
        in[p] = next;
        next = hidden(next + source.pitch);
        EDGERT_FOR(v, kVectors) {
          sums[p][v] = kFeed == Feed::kResidual
                           ? load(biases + v * kLanes) + load(residual + v * kLanes)
                           : zeros();
        }
        if constexpr (kFeed == Feed::kResidual) residual = hidden(residual + residual_pitch);
      }
      const float* weights = rows;
      if constexpr (kFeed == Feed::kTable) {
        if (source.starts != nullptr) {
          EDGERT_FOR(p, kPixels) in[p] = source.data + source.starts[pixel + p];
        }
        const std::int32_t* tap = source.taps;
        do {
          EDGERT_FOR(k, 3) add_tap(sums, in, tap[k], weights + k * kPair);
          weights = hidden(weights + 3 * kPair);
          tap = hidden(tap + 3);
        } while (tap != threes_end);
        for (; __builtin_expect(tap != source.taps + depth, 0); weights += kPair) {
          add_tap(sums, in, *tap, weights);
          tap = hidden(tap + 1);
        }
      } else {
        std::ptrdiff_t at = 0;
        do {
          EDGERT_FOR(k, 4) add_tap(sums, in, at, weights + k * kPair, k);
          weights = hidden(weights + 4 * kPair);
          at = hidden(at + 4);
        } while (at != depth);
      }
      EDGERT_FOR(p, kPixels) {
        EDGERT_FOR(v, kVectors) {
          if constexpr (kFeed != Feed::kResidual) sums[p][v] += load(biases + v * kLanes);
          store(out + v * kLanes, curved<kCurve>(sums[p][v], low, high, slope[v]));
        }
        out = hidden(out + pitch);
      }
    }
  }
}

template <Feed kFeed>
static EDGERT_INLINE auto pair_tiles_for(Curve curve) {
  if (curve == Curve::kRelu) return pair_tiles<kFeed, Curve::kRelu>;
  if (curve == Curve::kClamp) return pair_tiles<kFeed, Curve::kClamp>;
  return curve == Curve::kLeaky ? pair_tiles<kFeed, Curve::kLeaky>
                                : pair_tiles<kFeed, Curve::kNone>;
}

static void pair_block(const DenseJob& job, int first, int last) {
  const Source& source = *job.sources;
  const Curve curve = job.ending.spec.curve;
  const auto pitch = static_cast<int>(job.ending.pitch);
  const int added = job.ending.residual_channels;
  const bool adjacent = source.adjacent && source.starts == nullptr && source.depth % 4 == 0;
  const bool fits = job.sources + 1 == job.sources_end && source.depth >= 3 &&
                    last - first >= kPairPixels && curve != Curve::kSlopes;
  // From here on, no panel is a pair.
  const int pairs_end = pitch % kPair == 0 ? pitch : pitch - 3 * kLanes;
  for (int channel = 0, end = 0; channel < pitch; channel = end) {
    const bool adds = channel < added;
    end = adds && added < pairs_end ? added - added % kPair : pairs_end;
    if (fits && end > channel && (adjacent || !adds)) {
      const auto tiles = adds       ? pair_tiles_for<Feed::kResidual>(curve)
                         : adjacent ? pair_tiles_for<Feed::kAdjacent>(curve)
                                    : pair_tiles_for<Feed::kTable>(curve);
      const int whole = last - (last - first) % kPairPixels;
      tiles(job, first, whole, channel, end);
      // A last tile that does some pixels again is quicker than a short one.
      if (whole != last) tiles(job, last - kPairPixels, last, channel, end);
    } else {
      const int vectors = pair_vectors((pitch - channel) / kLanes);
      const float* const weights =
          static_cast<const float*>(job.weights) + std::ptrdiff_t{job.depth + 1} * channel;
      (vectors == 2 ? dense_panel<2> : dense_panel<3>)(job, weights, channel, first, last);
      end = channel + vectors * kLanes;
    }
  }
}

static void dense_pairs(const DenseJob& job) {
  for (int first = 0, last = 0; first < job.pixels; first = last) {
    last = block_end(job, first);
    pair_block(job, first, last);
  }
}

}  // namespace edgert::engine
