// Depthwise 3x3 and 5x5 convolutions. A tile loads each input once for all the outputs that read
// it.
#pragma once

#include "backends/engine/kernels/ending.h"

namespace edgert::engine {

template <int kSide, int kStride, int kPixels>
static EDGERT_INLINE void add_kernel_row(Floats (&sums)[kPixels][1], const float* row,
                                         std::ptrdiff_t pitch, std::ptrdiff_t two,
                                         std::ptrdiff_t three, const float* weights,
                                         unsigned outside) {
  constexpr int kColumns = (kPixels - 1) * kStride + kSide;
  Floats taps[kSide];
  EDGERT_FOR(k, kSide) taps[k] = load(weights + k * kLanes);
  auto in = reinterpret_cast<std::uintptr_t>(row);  // It may start before the map.
  EDGERT_FOR(column, kColumns) {
    // An address can hold a step of one or two columns at no cost.
    if (column % 3 == 0) in = hidden(column == 0 ? in : in + three);
    const bool at_edge = column < kSide / 2 || column >= kColumns - kSide / 2;
    if (at_edge && __builtin_expect(outside >> column & 1, 0)) continue;
    const Floats x = load(at_address(in + (column % 3 == 0 ? 0 : (column % 3 == 1 ? pitch : two))));
    EDGERT_FOR(k, kSide) {
      const int p = (column - k) / kStride;
      if (column >= k && (column - k) % kStride == 0 && p < kPixels)
        accumulate(sums[p][0], x, taps[k]);
    }
  }
}

template <int kSide, int kStride, int kPixels>
static void depthwise_tiles(const DepthwiseJob& job, int first, int last) {
  constexpr int kColumns = (kPixels - 1) * kStride + kSide;
  const std::ptrdiff_t pitch = job.pitch * std::ptrdiff_t{sizeof(float)};
  const std::ptrdiff_t two = hidden(2 * pitch);
  const std::ptrdiff_t three = hidden(3 * pitch);
  for (int pixel = first; pixel < last; pixel = hidden(pixel + kPixels)) {
    const int first_column = pixel * kStride - job.left;
    // A bit for each column that is padding.
    unsigned outside = first_column < 0 ? (1U << -first_column) - 1 : 0;
    if (first_column + kColumns > job.width) outside |= ~0U << (job.width - first_column);
    const float* weights = job.weights;
    for (std::ptrdiff_t channel = 0; channel < job.channels; channel = hidden(channel + kLanes)) {
      Floats sums[kPixels][1];
      EDGERT_FOR(p, kPixels) sums[p][0] = load(weights);
      const std::ptrdiff_t start = first_column * job.pitch + channel;
      EDGERT_FOR(row, kSide) {
        if (__builtin_expect(job.rows[row] == nullptr, 0)) continue;
        add_kernel_row<kSide, kStride>(sums, job.rows[row] + start, pitch, two, three,
                                       weights + (1 + row * kSide) * kLanes, hidden(outside));
      }
      curve_and_store(sums, job.ending, pixel, channel);
      weights = hidden(weights + (1 + kSide * kSide) * kLanes);
    }
  }
}

template <int kSide, int kStride>
static void depthwise(const DepthwiseJob& job) {
  constexpr int kWidest = 8;
  constexpr decltype(&depthwise_tiles<3, 1, 1>) kTiles[kWidest] = {
      depthwise_tiles<kSide, kStride, 1>, depthwise_tiles<kSide, kStride, 2>,
      depthwise_tiles<kSide, kStride, 3>, depthwise_tiles<kSide, kStride, 4>,
      depthwise_tiles<kSide, kStride, 5>, depthwise_tiles<kSide, kStride, 6>,
      depthwise_tiles<kSide, kStride, 7>, depthwise_tiles<kSide, kStride, 8>};
  // The last two tiles share their pixels, so that neither is narrow.
  int left = job.pixels % kWidest;
  if (left != 0 && job.pixels > kWidest) left += kWidest;
  if (job.pixels > left) kTiles[kWidest - 1](job, 0, job.pixels - left);
  while (left > 0) {
    const int pixels = left > kWidest ? (left + 1) / 2 : left;
    kTiles[pixels - 1](job, job.pixels - left, job.pixels - left + pixels);
    left -= pixels;
  }
}

}  // namespace edgert::engine
