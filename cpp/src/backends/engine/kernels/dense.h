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
static EDGERT_INLINE void add_tap(Floats (&sums)[kPixels][kVectors],
                                  const float* const (&in)[kPixels], std::ptrdiff_t at,
                                  const float* weights, int beyond = 0) {
  Floats row[kVectors];
  EDGERT_FOR(v, kVectors) row[v] = load(weights + v * kLanes);
  EDGERT_FOR(p, kPixels) {
    const Floats x = splat(in[p][at + beyond]);
    EDGERT_FOR(v, kVectors) accumulate(sums[p][v], x, row[v]);
  }
}

template <int kPixels, int kVectors>
static EDGERT_INLINE void add_taps(Floats (&sums)[kPixels][kVectors],
                                   const float* const (&in)[kPixels], const std::int32_t* tap,
                                   std::size_t depth, const float*& weights, std::uintptr_t& ahead,
                                   std::uintptr_t ahead_step, bool may_reorder = false) {
  constexpr int kRow = kVectors * kLanes;
  // Instructions that are saved in the loop let the processor run ahead into the next tile.
  constexpr int kTaps = kPixels == tile_pixels(kVectors) ? 4 : 1;
  if (kPixels == 1 && may_reorder) {
    // One pixel has too few sums to keep the multipliers busy, so every other tap gets its own.
    Floats others[kPixels][kVectors] = {};
    for (; depth >= 2; depth -= 2, tap += 2, weights += 2 * kRow) {
      add_tap(sums, in, tap[0], weights);
      add_tap(others, in, tap[1], weights + kRow);
    }
    EDGERT_FOR(v, kVectors) sums[0][v] += others[0][v];
  }
  const std::int32_t* const end = tap + depth / kTaps * kTaps;
  for (; tap != end; tap = hidden(tap + kTaps), weights = hidden(weights + kTaps * kRow)) {
    __builtin_prefetch(at_address(ahead), 0, 2);
    ahead += ahead_step * kTaps;
    EDGERT_FOR(k, kTaps) add_tap(sums, in, tap[k], weights + k * kRow);
  }
  if constexpr (kTaps > 1) {
    for (std::size_t left = depth % kTaps; left != 0; left = hidden(left - 1), weights += kRow)
      add_tap(sums, in, *tap++, weights);
  }
}

// The same for taps that count up from `at`, which need no table.
template <int kPixels, int kVectors>
static EDGERT_INLINE void add_adjacent_taps(Floats (&sums)[kPixels][kVectors],
                                            const float* const (&in)[kPixels], std::ptrdiff_t at,
                                            std::ptrdiff_t end, const float* weights,
                                            std::uintptr_t& ahead, std::uintptr_t ahead_step) {
  constexpr int kRow = kVectors * kLanes;
  constexpr int kTaps = 4;
  for (; at < end - (kTaps - 1);
       at = hidden(at + kTaps), weights = hidden(weights + kTaps * kRow)) {
    __builtin_prefetch(at_address(ahead), 0, 2);
    ahead += ahead_step * kTaps;
    EDGERT_FOR(k, kTaps) add_tap(sums, in, at, weights + k * kRow, k);
  }
  for (; at < end; at = hidden(at + 1), weights += kRow) add_tap(sums, in, at, weights);
}

template <int kPixels, int kVectors>
__attribute__((noinline)) static void dense_tiles(const DenseJob& job, Panel& panel, int first,
                                                  int last) {
  std::uintptr_t ahead = panel.ahead;
  for (std::ptrdiff_t pixel = first; pixel < last; pixel = hidden(pixel + kPixels)) {
    Floats sums[kPixels][kVectors];
    start_sums(sums, panel.weights, job.ending, pixel, panel.channel);
    const float* weights = panel.weights + kVectors * kLanes;
    const Source* source = job.sources;
    do {
      const float* in[kPixels];
      if (source->starts != nullptr) {
        EDGERT_FOR(p, kPixels) in[p] = source->data + source->starts[pixel + p];
      } else {
        EDGERT_FOR(p, kPixels)
        in[p] = hidden(p == 0 ? source->data + pixel * source->pitch : in[p - 1] + source->pitch);
      }
      weights += source->skipped * kVectors * kLanes;
      add_taps(sums, in, source->taps, source->depth, weights, ahead, panel.ahead_step,
               job.may_reorder);
    } while (++source != job.sources_end);
    add_biases(sums, panel.weights, job.ending, panel.channel);
    curve_and_store(sums, job.ending, pixel, panel.channel);
  }
  panel.ahead = ahead;
}

// The same for one source of evenly spaced pixels. Where there are few taps, the time that a tile
// takes to find its inputs counts.
template <int kPixels, int kVectors, bool kAdjacent>
__attribute__((noinline)) static void even_tiles(const DenseJob& job, Panel& panel, int first,
                                                 int last) {
  const Source source = *job.sources;
  const float* const biases = panel.weights;
  const std::ptrdiff_t channel = panel.channel;
  const std::uintptr_t ahead_step = panel.ahead_step;
  std::uintptr_t ahead = panel.ahead;
  const float* in[kPixels];
  EDGERT_FOR(p, kPixels)
  in[p] = source.data + (first + p) * source.pitch + (kAdjacent ? *source.taps : 0);
  for (std::ptrdiff_t pixel = first;;) {
    Floats sums[kPixels][kVectors];
    start_sums(sums, biases, job.ending, pixel, channel);
    const float* weights = biases + (1 + source.skipped) * kVectors * kLanes;
    if constexpr (kAdjacent) {
      add_adjacent_taps(sums, in, 0, static_cast<std::ptrdiff_t>(source.depth), weights, ahead,
                        ahead_step);
    } else {
      add_taps(sums, in, source.taps, source.depth, weights, ahead, ahead_step);
    }
    add_biases(sums, biases, job.ending, channel);
    curve_and_store(sums, job.ending, pixel, channel);
    pixel = hidden(pixel + kPixels);
    if (pixel == last) break;
    EDGERT_FOR(p, kPixels) in[p] = hidden(in[p] + kPixels * source.pitch);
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
  // A prefetch from a page that does not exist is slow, so none goes past the last panel.
  if (channel + kVectors * kLanes == job.ending.pitch)
    panel = {weights, channel, reinterpret_cast<std::uintptr_t>(weights), 0};
  // A tile of one or two pixels waits on its own sums, so it shares with the one before.
  int left = count % kFull;
  if (left != 0 && left < 3 && count > kFull) left += kFull;
  if (count > left) {
    const bool even = job.sources + 1 == job.sources_end && job.sources->starts == nullptr;
    const auto quick = job.sources->adjacent && job.sources->depth != 0
                           ? even_tiles<kFull, kVectors, true>
                           : even_tiles<kFull, kVectors, false>;
    (even ? quick : dense_tiles<kFull, kVectors>)(job, panel, first, last - left);
  }
  // More than half a tile is quicker as a whole one, which does some pixels again.
  if constexpr (kFull > 4) {
    if (left > 4 && left < kFull && count > kFull)
      return dense_tiles<kFull, kVectors>(job, panel, last - kFull, last);
  }
  while (left > 0) {
    const int pixels = left == 5 || left == 6 ? 3 : (left < 4 ? left : 4);
    constexpr decltype(&dense_tiles<1, 1>) kTiles[] = {
        dense_tiles<1, kVectors>, dense_tiles<2, kVectors>, dense_tiles<3, kVectors>,
        dense_tiles<4, kVectors>};
    kTiles[pixels - 1](job, panel, last - left, last - left + pixels);
    left -= pixels;
  }
}

// Every panel passes over one block of pixels while the block is in the cache.
static int block_end(const DenseJob& job, int first) {
  constexpr int kBlock = 96;
  return job.pixels - first < kBlock * 3 / 2 ? job.pixels : first + kBlock;
}

static void dense(const DenseJob& job) {
  const auto vectors_in_all = static_cast<int>(job.ending.pitch / kLanes);
  for (int first = 0, last = 0; first < job.pixels; first = last) {
    last = block_end(job, first);
    const auto* weights = static_cast<const float*>(job.weights);
    for (int done = 0; done < vectors_in_all;) {
      constexpr decltype(&dense_panel<1>) kPanels[] = {dense_panel<1>, dense_panel<2>,
                                                       dense_panel<3>, dense_panel<kWidestPanel>};
      const int vectors = panel_vectors(vectors_in_all - done);
      kPanels[vectors - 1](job, weights, done * kLanes, first, last);
      weights += std::ptrdiff_t{job.depth + 1} * vectors * kLanes;
      done += vectors;
    }
  }
}

}  // namespace edgert::engine
