// The lighter kernels over maps: windows of any shape, a scale and shift, and resizing.
#pragma once

#include <cfloat>

#include "backends/engine/kernels/ending.h"

namespace edgert::engine {

enum class Gather { kWeigh, kAverage, kLargest };

template <Gather kHow, int kPixels>
static EDGERT_INLINE void window_tile(const WindowJob& job, std::ptrdiff_t pixel) {
  const std::ptrdiff_t step = job.step;
  for (int channel = 0; channel < job.ending.pitch; channel += kLanes) {
    const float* weights = nullptr;
    // ONNX Runtime's maximum also starts from the lowest finite number.
    Floats start = splat(kHow == Gather::kLargest ? -FLT_MAX : 0);
    if constexpr (kHow == Gather::kWeigh) {
      weights = job.weights + std::ptrdiff_t{channel} * (1 + job.kernel_taps);
      start = load(weights);
    }
    Floats sums[kPixels][1];
    EDGERT_FOR(p, kPixels) sums[p][0] = start;
    for (int tap = 0; tap < job.tap_count; ++tap) {
      const float* in = job.taps[tap] + pixel * step + channel;
      EDGERT_FOR(p, kPixels) {
        const Floats x = load(in + p * step);
        if constexpr (kHow == Gather::kWeigh) {
          sums[p][0] = mul_add(x, load(weights + (1 + job.places[tap]) * kLanes), sums[p][0]);
        } else {
          sums[p][0] = kHow == Gather::kLargest ? larger(sums[p][0], x) : sums[p][0] + x;
        }
      }
    }
    if constexpr (kHow == Gather::kAverage) {
      EDGERT_FOR(p, kPixels) sums[p][0] *= splat(job.scale);
    }
    curve_and_store(sums, job.ending, pixel, channel);
  }
}

template <Gather kHow>
static void window(const WindowJob& job) {
  constexpr int kTile = 6;
  int pixel = 0;
  for (; pixel + kTile <= job.pixels; pixel += kTile) window_tile<kHow, kTile>(job, pixel);
  for (; pixel < job.pixels; ++pixel) window_tile<kHow, 1>(job, pixel);
}

static void mean(const float* in, std::ptrdiff_t pitch, int pixels, int vectors, float* out) {
  constexpr int kBlock = 128;  // Pixels. Sums of sums also lose fewer digits.
  for (int first = 0; first < pixels; first += kBlock) {
    const int last = first + kBlock < pixels ? first + kBlock : pixels;
    for (int channel = 0; channel < vectors * kLanes; channel += kLanes) {
      Floats sums[4] = {};
      int pixel = first;
      for (; pixel + 4 <= last; pixel += 4) {
        EDGERT_FOR(p, 4) sums[p] += load(in + (pixel + p) * pitch + channel);
      }
      for (; pixel < last; ++pixel) sums[0] += load(in + pixel * pitch + channel);
      Floats sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
      if (first != 0) sum += load(out + channel);
      store(out + channel, last == pixels ? sum / splat(static_cast<float>(pixels)) : sum);
    }
  }
}

template <int kPixels>
static EDGERT_INLINE void affine_tile(const AffineJob& job, std::ptrdiff_t pixel) {
  for (int channel = 0; channel < job.ending.pitch; channel += kLanes) {
    const Floats scale = load(job.scale + channel);
    Floats sums[kPixels][1];
    if (job.ending.residual_channels > channel) {
      start_sums(sums, job.shift + channel, job.ending, pixel, channel);
    } else {
      EDGERT_FOR(p, kPixels) sums[p][0] = load(job.shift + channel);
    }
    EDGERT_FOR(p, kPixels)
    accumulate(sums[p][0], load(job.in + (pixel + p) * job.pitch + channel), scale);
    curve_and_store(sums, job.ending, pixel, channel);
  }
}

static void affine(const AffineJob& job) {
  constexpr int kTile = 6;
  int pixel = 0;
  for (; pixel + kTile <= job.pixels; pixel += kTile) affine_tile<kTile>(job, pixel);
  for (; pixel < job.pixels; ++pixel) affine_tile<1>(job, pixel);
}

static void nearest(const ResizeJob& given) {
  const ResizeJob job = given;  // No store can change a copy, so its fields stay in registers.
  float* out = job.out;
  for (int pixel = 0; pixel < job.pixels; ++pixel) {
    const float* in = job.first_row + job.columns[pixel].first * job.pitch;
    for (int v = 0; v < job.vectors; ++v, out += kLanes) store(out, load(in + v * kLanes));
  }
}

static void bilinear(const ResizeJob& given) {
  const ResizeJob job = given;
  float* out = job.out;
  for (int pixel = 0; pixel < job.pixels; ++pixel) {
    const Blend column = job.columns[pixel];
    const Floats top_left = splat(column.first_weight * job.row.first_weight);
    const Floats top_right = splat(column.second_weight * job.row.first_weight);
    const Floats bottom_left = splat(column.first_weight * job.row.second_weight);
    const Floats bottom_right = splat(column.second_weight * job.row.second_weight);
    std::ptrdiff_t left = column.first * job.pitch;
    std::ptrdiff_t right = column.second * job.pitch;
    for (int v = 0; v < job.vectors; ++v, out += kLanes, left += kLanes, right += kLanes) {
      Floats sum = load(job.first_row + left) * top_left;
      sum = mul_add(load(job.first_row + right), top_right, sum);
      sum = mul_add(load(job.second_row + left), bottom_left, sum);
      store(out, mul_add(load(job.second_row + right), bottom_right, sum));
    }
  }
}

}  // namespace edgert::engine
