// Dense convolutions and fully connected layers, as a product of pixels and panels of weights.
#pragma once

#include "backends/engine/kernels/ending.h"

namespace edgert::engine {

constexpr int kWidestPanel = kRegisters == 32 ? 4 : 3;

static int panel_vectors(int left) {
  // A panel of one vector loads more than it multiplies, so none is left over.
  if (left == kWidestPanel + 1) return kWidestPanel - 1;
  return left < kWidestPanel ? left : kWidestPanel;
}

// As many as leave registers for a row of weights, and for a pointer to each pixel.
static constexpr int tile_pixels(int vectors) {
  const int sums = kRegisters * 3 / 4;
  return sums / vectors < 8 ? sums / vectors : 8;
}

struct Panel {
  const float* weights;
  int channel;
  // The next panel is fetched into the cache, this many bytes for each row that a tile reads.
  std::uintptr_t ahead;
  std::uintptr_t ahead_step;
};

template <int kPixels, int kVectors>
static void dense_tiles(const DenseJob& job, Panel& panel, int first, int last) {
  constexpr int kRow = kVectors * kLanes;
  std::uintptr_t ahead = panel.ahead;
  const std::uintptr_t ahead_step = panel.ahead_step;
  for (std::ptrdiff_t pixel = first; pixel < last; pixel += kPixels) {
    const float* weights = panel.weights;
    Floats sums[kPixels][kVectors];
    EDGERT_FOR_TILE(p, v) sums[p][v] = load(weights + v * kLanes);
    const Source* source = job.sources;
    do {
      const float* in[kPixels];
      if (source->starts != nullptr) {
        EDGERT_UNROLL for (int p = 0; p < kPixels; ++p) in[p] =
            source->data + source->starts[pixel + p];
      } else {
        EDGERT_UNROLL for (int p = 0; p < kPixels; ++p) in[p] =
            source->data + (pixel + p) * source->pitch;
      }
      const std::int32_t* tap = source->taps;
      const std::int32_t* const end = tap + source->depth;
      do {
        weights += kRow;
        __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0,
                           2);  // NOLINT(performance-no-int-to-ptr)
        ahead += ahead_step;
        const std::ptrdiff_t at = *tap;
        Floats row[kVectors];
        EDGERT_UNROLL for (int v = 0; v < kVectors; ++v) row[v] = load(weights + v * kLanes);
        EDGERT_UNROLL for (int p = 0; p < kPixels; ++p) {
          const Floats x = splat(in[p][at]);
          EDGERT_UNROLL for (int v = 0; v < kVectors; ++v) sums[p][v] =
              mul_add(x, row[v], sums[p][v]);
        }
      } while (++tap != end);
    } while (++source != job.sources + job.source_count);
    add_residual(sums, job.ending, pixel, panel.channel);
    curve_and_store(sums, job.ending, pixel, panel.channel);
  }
  panel.ahead = ahead;
}

template <int kVectors>
static void dense_panel(const DenseJob& job, const float* weights, int channel, int first,
                        int last) {
  constexpr int kFull = tile_pixels(kVectors);
  constexpr unsigned kRowBytes = sizeof(Floats) * kVectors;
  const int count = last - first;
  const unsigned tiles = (count + kFull - 1) / kFull;
  Panel panel{weights, channel,
              reinterpret_cast<std::uintptr_t>(weights) + std::size_t{kRowBytes} * (job.depth + 1),
              (kRowBytes + tiles - 1) / tiles};
  // A tile of one or two pixels waits on its own sums, so it shares with the one before.
  int left = count % kFull;
  if (left != 0 && left < 3 && count > kFull) left += kFull;
  if (count > left) dense_tiles<kFull, kVectors>(job, panel, first, last - left);
  while (left > 0) {
    const int pixels = left == 5 || left == 6 ? 3 : (left < 4 ? left : 4);
    constexpr decltype(&dense_tiles<1, 1>) kTiles[] = {
        dense_tiles<1, kVectors>, dense_tiles<2, kVectors>, dense_tiles<3, kVectors>,
        dense_tiles<4, kVectors>};
    kTiles[pixels - 1](job, panel, last - left, last - left + pixels);
    left -= pixels;
  }
}

static void dense(const DenseJob& job) {
  // Every panel passes over one block of pixels while the block is in the cache.
  constexpr int kBlock = 96;
  for (int first = 0, last = 0; first < job.pixels; first = last) {
    last = job.pixels - first < kBlock * 3 / 2 ? job.pixels : first + kBlock;
    const float* weights = job.weights;
    for (int done = 0; done < job.ending.vectors;) {
      constexpr decltype(&dense_panel<1>) kPanels[] = {dense_panel<1>, dense_panel<2>,
                                                       dense_panel<3>, dense_panel<kWidestPanel>};
      const int vectors = panel_vectors(job.ending.vectors - done);
      kPanels[vectors - 1](job, weights, done * kLanes, first, last);
      weights += std::ptrdiff_t{job.depth + 1} * vectors * kLanes;
      done += vectors;
    }
  }
}

}  // namespace edgert::engine
