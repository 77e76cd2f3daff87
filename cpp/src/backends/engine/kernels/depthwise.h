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
__attribute__((noinline)) static void depthwise_tiles(const DepthwiseJob& job, int first,
                                                      int last) {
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

constexpr int kWidestTile = 8;

// The same for a 3x3 kernel with no row in the padding, and a curve up to kClamp. It has so few
// taps that a test for padding counts, so each tile here has the same columns outside.
template <int kStride, unsigned kOutside>
static EDGERT_INLINE void inner_tiles(const DepthwiseJob& job, int first, int last) {
  const std::ptrdiff_t pitch = job.pitch * std::ptrdiff_t{sizeof(float)};
  const std::ptrdiff_t two = hidden(2 * pitch);
  const std::ptrdiff_t three = hidden(3 * pitch);
  const float* const rows[] = {job.rows[0], job.rows[1], job.rows[2]};
  const std::ptrdiff_t out_pitch = job.ending.pitch;
  const float* const weights_end = job.weights + std::ptrdiff_t{job.channels} * 10;
  for (int pixel = first; pixel < last; pixel = hidden(pixel + kWidestTile)) {
    std::ptrdiff_t start = (pixel * kStride - job.left) * job.pitch;
    float* out = job.ending.out + pixel * out_pitch;
    const float* weights = job.weights;
    do {
      Floats sums[kWidestTile][1];
      EDGERT_FOR(p, kWidestTile) sums[p][0] = load(weights);
      EDGERT_FOR(row, 3) {
        add_kernel_row<3, kStride>(sums, rows[row] + start, pitch, two, three,
                                   weights + (1 + row * 3) * kLanes, kOutside);
      }
      if (job.ending.spec.curve != Curve::kNone) clamp_sums(sums, job.ending.spec);
      store_sums(sums, out, out_pitch);
      weights = hidden(weights + 10 * kLanes);
      start = hidden(start + kLanes);
      out = hidden(out + kLanes);
    } while (weights != weights_end);
  }
}

// The first `pixels` of such a row, which are at least two whole tiles.
template <int kStride>
static void inner_row(const DepthwiseJob& job, int pixels) {
  constexpr int kLastColumn = (kWidestTile - 1) * kStride + 2;
  const int first = job.left == 0 ? 0 : kWidestTile;
  const bool overhangs = (pixels - 1) * kStride - job.left + 2 >= job.width;
  const int last = overhangs ? pixels - kWidestTile : pixels;
  inner_tiles<kStride, 1>(job, 0, first);
  inner_tiles<kStride, 0>(job, first, last);
  inner_tiles<kStride, 1U << kLastColumn>(job, last, pixels);
}

template <int kSide, int kStride>
static EDGERT_INLINE void widest_tiles(const DepthwiseJob& job, int pixels) {
  // It takes long to compile, so it is built only for AVX2, where it is known to gain.
  if constexpr (kSide == 3 && kLanes == 8) {
    if (pixels > kWidestTile && job.ending.spec.curve <= Curve::kClamp && job.rows[0] != nullptr &&
        job.rows[1] != nullptr && job.rows[2] != nullptr)
      return inner_row<kStride>(job, pixels);
  }
  depthwise_tiles<kSide, kStride, kWidestTile>(job, 0, pixels);
}

template <int kSide, int kStride>
static void depthwise(const DepthwiseJob& job) {
  constexpr decltype(&depthwise_tiles<3, 1, 1>) kTiles[kWidestTile] = {
      depthwise_tiles<kSide, kStride, 1>, depthwise_tiles<kSide, kStride, 2>,
      depthwise_tiles<kSide, kStride, 3>, depthwise_tiles<kSide, kStride, 4>,
      depthwise_tiles<kSide, kStride, 5>, depthwise_tiles<kSide, kStride, 6>,
      depthwise_tiles<kSide, kStride, 7>, depthwise_tiles<kSide, kStride, 8>};
  // The last two tiles share their pixels, so that neither is narrow.
  int left = job.pixels % kWidestTile;
  if (left != 0 && job.pixels > kWidestTile) left += kWidestTile;
  if (job.pixels > left) widest_tiles<kSide, kStride>(job, job.pixels - left);
  while (left > 0) {
    const int pixels = left > kWidestTile ? (left + 1) / 2 : left;
    kTiles[pixels - 1](job, job.pixels - left, job.pixels - left + pixels);
    left -= pixels;
  }
}

}  // namespace edgert::engine
