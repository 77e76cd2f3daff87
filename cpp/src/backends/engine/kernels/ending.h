// The last steps of every kernel that keeps a tile of sums in registers.
#pragma once

#include "backends/engine/kernels/kernels.h"
#include "simd/floats.h"

// A tile stays in registers only if every loop over it is unrolled.
#define EDGERT_UNROLL _Pragma("GCC unroll 32")
#define EDGERT_FOR_TILE(p, v)                                                                  \
  EDGERT_UNROLL for (int v = 0; v < kVectors; ++v)    /* NOLINT(bugprone-macro-parentheses) */ \
      EDGERT_UNROLL for (int p = 0; p < kPixels; ++p) /* NOLINT(bugprone-macro-parentheses) */

namespace edgert::engine {

using namespace simd::floats;

// All bits set in the first `count` lanes. Any count will do.
static EDGERT_INLINE Bits first_lanes(int count) {
  static constexpr float kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return reinterpret_cast<Bits>(load(kNumbers) < splat(static_cast<float>(count)));
}

template <int kPixels, int kVectors>
static EDGERT_INLINE void add_residual(Floats (&sums)[kPixels][kVectors], const Ending& ending,
                                       std::ptrdiff_t pixel, int channel) {
  const int channels = ending.residual_channels - channel;
  if (channels <= 0) return;
  const std::ptrdiff_t pitch = ending.residual_pitch;
  const float* from = ending.residual + pixel * pitch + channel;
  if (channels >= kVectors * kLanes) {
    EDGERT_FOR_TILE(p, v) sums[p][v] += load(from + p * pitch + v * kLanes);
  } else {
    EDGERT_FOR_TILE(p, v) {
      const Bits other = to_bits(load(from + p * pitch + v * kLanes));
      sums[p][v] += from_bits(other & first_lanes(channels - v * kLanes));
    }
  }
}

template <int kPixels, int kVectors>
static EDGERT_INLINE void curve_and_store(Floats (&sums)[kPixels][kVectors], const Ending& ending,
                                          std::ptrdiff_t pixel, int channel) {
  const Curve curve = ending.spec.curve;
  if (curve == Curve::kRelu || curve == Curve::kClamp) {
    const Floats low = splat(ending.spec.low);
    EDGERT_FOR_TILE(p, v) sums[p][v] = larger(low, sums[p][v]);
    if (curve == Curve::kClamp) {
      const Floats high = splat(ending.spec.high);
      EDGERT_FOR_TILE(p, v) sums[p][v] = smaller(high, sums[p][v]);
    }
  } else if (curve == Curve::kLeaky) {
    EDGERT_FOR_TILE(p, v) {
      const Floats x = sums[p][v];
      sums[p][v] = by_sign(x, x * load(ending.slope + channel + v * kLanes), x);
    }
  } else if (curve == Curve::kSlopes) {
    EDGERT_FOR_TILE(p, v) {
      // Integer units do this relu. It may lose a NaN, which the other term keeps.
      const auto x = reinterpret_cast<Ints>(sums[p][v]);
      const auto relu = reinterpret_cast<Floats>(x > 0 ? x : Ints{});
      sums[p][v] = mul_add(sums[p][v], load(ending.slope + channel + v * kLanes),
                           relu * load(ending.rest + channel + v * kLanes));
    }
  }
  const std::ptrdiff_t pitch = ending.pitch;
  float* to = ending.out + pixel * pitch + channel;
  EDGERT_UNROLL for (int p = 0; p < kPixels; ++p, to += pitch) {
    EDGERT_UNROLL for (int v = 0; v < kVectors; ++v) store(to + v * kLanes, sums[p][v]);
  }
}

}  // namespace edgert::engine
