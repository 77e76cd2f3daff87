// A dense layer of one pixel, whose time is that of reading its weights. Its sums are those of
// dense(), bit for bit.
#pragma once

#include "backends/engine/kernels/dense.h"

namespace edgert::engine {

static EDGERT_INLINE Floats load_weights(const float* from) { return load(from); }
static EDGERT_INLINE Floats load_weights(const std::uint16_t* from) { return load_halves(from); }

// Memory delivers several panels at once faster than it does one.
template <typename Weight, int kPanels, int kVectors>
static void lone_panels(const DenseJob& job, int channel) {
  constexpr int kRow = kVectors * kLanes;
  const std::ptrdiff_t rows = job.depth + 1;
  const Weight* weights = static_cast<const Weight*>(job.weights) + channel * rows;
  float biases[kPanels * kRow];
  EDGERT_FOR(v, kPanels * kVectors) {
    store(biases + v * kLanes,
          load_weights(weights + v / kVectors * rows * kRow + v % kVectors * kLanes));
  }
  Floats sums[kPanels][1][kVectors];
  EDGERT_FOR(i, kPanels) start_sums(sums[i], biases + i * kRow, job.ending, 0, channel + i * kRow);
  for (const Source* source = job.sources; source != job.sources_end; ++source) {
    const float* const in = source->data + (source->starts == nullptr ? 0 : *source->starts);
    weights += source->skipped * kRow;
    for (std::size_t tap = 0; tap < source->depth; ++tap) {
      weights += kRow;
      const Floats x = splat(in[source->taps[tap]]);
      EDGERT_FOR(i, kPanels) {
        EDGERT_FOR(v, kVectors)
        accumulate(sums[i][0][v], x, load_weights(weights + i * rows * kRow + v * kLanes));
      }
    }
  }
  EDGERT_FOR(i, kPanels) {
    add_biases(sums[i], biases + i * kRow, job.ending, channel + i * kRow);
    curve_and_store(sums[i], job.ending, 0, channel + i * kRow);
  }
}

template <typename Weight>
static void lone_pixel(const DenseJob& job) {
  constexpr int kTogether = 4;
  constexpr decltype(&lone_panels<Weight, 1, 1>) kSingles[] = {
      lone_panels<Weight, 1, 1>, lone_panels<Weight, 1, 2>, lone_panels<Weight, 1, 3>,
      lone_panels<Weight, 1, kWidestPanel>};
  for (int channel = 0; channel < job.ending.pitch;) {
    const int left = static_cast<int>(job.ending.pitch - channel) / kLanes;
    if (panel_vectors(left - (kTogether - 1) * kWidestPanel) == kWidestPanel) {
      lone_panels<Weight, kTogether, kWidestPanel>(job, channel);
      channel += kTogether * kWidestPanel * kLanes;
    } else {
      kSingles[panel_vectors(left) - 1](job, channel);
      channel += panel_vectors(left) * kLanes;
    }
  }
}

}  // namespace edgert::engine
