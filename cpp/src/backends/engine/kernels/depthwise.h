// Depthwise 3x3 and 5x5 convolutions. A tile loads each input once for all the outputs that read
// it.
#pragma once

#include "backends/engine/kernels/ending.h"

namespace edgert::engine {

template <int kSide, int kStride, int kPixels>
static void depthwise_tile(const DepthwiseJob& job, int pixel) {
  constexpr int kColumns = (kPixels - 1) * kStride + kSide;
  const std::ptrdiff_t pitch = job.pitch;
  const int first_column = pixel * kStride - job.left;
  const auto width = static_cast<unsigned>(job.width);
  const float* weights = job.weights;
  for (int channel = 0; channel < job.ending.vectors * kLanes; channel += kLanes) {
    Floats sums[kPixels][1];
    EDGERT_UNROLL for (int p = 0; p < kPixels; ++p) sums[p][0] = load(weights);
    const float* row_weights = weights + (1 + job.first_row * kSide) * kLanes;
    for (int row = 0; row < job.row_count; ++row, row_weights += kSide * kLanes) {
      Floats taps[kSide];
      EDGERT_UNROLL for (int k = 0; k < kSide; ++k) taps[k] = load(row_weights + k * kLanes);
      const float* in = job.rows[row] + channel + first_column * pitch;
      EDGERT_UNROLL for (int column = 0; column < kColumns; ++column, in += pitch) {
        const bool at_edge = column < kSide / 2 || column >= kColumns - kSide / 2;
        if (at_edge && __builtin_expect(static_cast<unsigned>(first_column + column) >= width, 0))
          continue;
        const Floats x = load(in);
        EDGERT_UNROLL for (int k = 0; k < kSide; ++k) {
          const int p = (column - k) / kStride;
          if (column >= k && (column - k) % kStride == 0 && p < kPixels)
            sums[p][0] = mul_add(x, taps[k], sums[p][0]);
        }
      }
    }
    curve_and_store(sums, job.ending, pixel, channel);
    weights += (1 + kSide * kSide) * kLanes;
  }
}

template <int kSide, int kStride>
static void depthwise(const DepthwiseJob& job) {
  constexpr int kWidest = 8;
  constexpr decltype(&depthwise_tile<3, 1, 1>) kTiles[kWidest] = {
      depthwise_tile<kSide, kStride, 1>, depthwise_tile<kSide, kStride, 2>,
      depthwise_tile<kSide, kStride, 3>, depthwise_tile<kSide, kStride, 4>,
      depthwise_tile<kSide, kStride, 5>, depthwise_tile<kSide, kStride, 6>,
      depthwise_tile<kSide, kStride, 7>, depthwise_tile<kSide, kStride, 8>};
  for (int pixel = 0; pixel < job.pixels;) {
    // The last two tiles share their pixels, so that neither is narrow.
    const int left = job.pixels - pixel;
    const int pixels = left <= kWidest ? left : (left < 2 * kWidest ? (left + 1) / 2 : kWidest);
    kTiles[pixels - 1](job, pixel);
    pixel += pixels;
  }
}

}  // namespace edgert::engine
