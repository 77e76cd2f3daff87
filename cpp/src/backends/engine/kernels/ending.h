// The first and last steps of every kernel that keeps a tile of sums in registers.
#pragma once

#include "backends/engine/kernels/kernels.h"
#include "simd/floats.h"

// By default g++ gives each loop its own registers, and copies a tile from one set to the next.
// On Arm it also moves loads so far up that the tile no longer fits.
#ifndef __clang__
#pragma GCC optimize("ira-region=one", "no-schedule-insns")
#endif

// A tile stays in registers only if every loop over it is unrolled. With a sanitizer it is in
// memory anyway, and unrolling would only slow the build.
#if defined(__SANITIZE_ADDRESS__) || defined(EDGERT_PORTABLE_LANES) && EDGERT_PORTABLE_LANES > 4
#define EDGERT_UNROLL
#else
#define EDGERT_UNROLL _Pragma("GCC unroll 32")
#endif
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EDGERT_FOR(i, count) EDGERT_UNROLL for (int i = 0; i < count; ++i)
// NOLINTEND(bugprone-macro-parentheses)
#define EDGERT_FOR_TILE(p, v) EDGERT_FOR(v, kVectors) EDGERT_FOR(p, kPixels)

namespace edgert::engine {

using namespace simd::floats;

// Hides where a value came from. Otherwise the compiler works out each of a tile's addresses and
// loads ahead of time, runs out of registers, and keeps them on the stack.
template <typename Value>
static EDGERT_INLINE Value hidden(Value value) {
  asm volatile("" : "+r"(value));
  return value;
}

// For an address that is kept as a number, since it may lie outside its array.
static EDGERT_INLINE const float* at_address(std::uintptr_t address) {
  return reinterpret_cast<const float*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// All bits set in the first `count` lanes. Any count will do.
static EDGERT_INLINE Bits first_lanes(int count) {
  static constexpr float kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return reinterpret_cast<Bits>(load(kNumbers) < splat(static_cast<float>(count)));
}

// Sums with a residual start from that and their bias. Others start from 0 and end with
// add_biases(), since a large bias would cost digits at every step.
template <int kPixels, int kVectors>
static EDGERT_INLINE void start_sums(Floats (&sums)[kPixels][kVectors], const float* biases,
                                     const Ending& ending, std::ptrdiff_t pixel, int channel) {
  const int channels = ending.residual_channels - channel;
  if (channels <= 0) {
    EDGERT_FOR_TILE(p, v) sums[p][v] = zeros();
    return;
  }
  Floats bias[kVectors];
  EDGERT_FOR(v, kVectors) bias[v] = load(biases + v * kLanes);
  const std::ptrdiff_t pitch = ending.residual_pitch;
  const float* const first = ending.residual + pixel * pitch + channel;
  if (__builtin_expect(channels >= kVectors * kLanes, 1)) {
    const float* from = first;
    EDGERT_FOR(p, kPixels) {
      from = hidden(p == 0 ? from : from + pitch);
      EDGERT_FOR(v, kVectors) sums[p][v] = bias[v] + load(from + v * kLanes);
    }
    return;
  }
  EDGERT_FOR(v, kVectors) {
    const Bits mask = first_lanes(channels - v * kLanes);
    const float* from = first + v * kLanes;
    EDGERT_FOR(p, kPixels) {
      from = hidden(p == 0 ? from : from + pitch);
      sums[p][v] = bias[v] + from_bits(to_bits(load(from)) & mask);
    }
  }
}

template <int kPixels, int kVectors>
static EDGERT_INLINE void add_biases(Floats (&sums)[kPixels][kVectors], const float* biases,
                                     const Ending& ending, std::ptrdiff_t channel) {
  if (ending.residual_channels > channel) return;
  EDGERT_FOR_TILE(p, v) sums[p][v] += load(biases + v * kLanes);
}

// Integer units do these, beside the multipliers. Between them they keep a NaN of either sign.
static EDGERT_INLINE Floats above(Ints zero, Floats x) {
  const auto bits = reinterpret_cast<Ints>(x);
  return reinterpret_cast<Floats>(bits > zero ? bits : zero);
}
static EDGERT_INLINE Floats below(Ints zero, Floats x) {
  const auto bits = reinterpret_cast<Ints>(x);
  return reinterpret_cast<Floats>(bits < zero ? bits : zero);
}

// For kRelu and kClamp.
template <int kPixels, int kVectors>
static EDGERT_INLINE void clamp_sums(Floats (&sums)[kPixels][kVectors], const CurveSpec& spec) {
  const Curve curve = spec.curve;
  const Floats low = splat(spec.low);
  EDGERT_FOR_TILE(p, v) sums[p][v] = larger(low, sums[p][v]);
  if (curve == Curve::kClamp) {
    const Floats high = splat(spec.high);
    EDGERT_FOR_TILE(p, v) sums[p][v] = smaller(high, sums[p][v]);
  }
}

template <int kPixels, int kVectors>
static EDGERT_INLINE void store_sums(const Floats (&sums)[kPixels][kVectors], float* to,
                                     std::ptrdiff_t pitch) {
  EDGERT_FOR(p, kPixels) {
    to = hidden(p == 0 ? to : to + pitch);
    EDGERT_FOR(v, kVectors) store(to + v * kLanes, sums[p][v]);
  }
}

template <int kPixels, int kVectors>
static EDGERT_INLINE void curve_and_store(Floats (&sums)[kPixels][kVectors], const Ending& ending,
                                          std::ptrdiff_t pixel, std::ptrdiff_t channel) {
  const Curve curve = ending.spec.curve;
  if (curve == Curve::kRelu || curve == Curve::kClamp) {
    clamp_sums(sums, ending.spec);
  } else if (curve == Curve::kLeaky) {
    // A constant would take up a register throughout the kernel. `low` is 0 here.
    const auto zero = reinterpret_cast<Ints>(splat(ending.spec.low));
    EDGERT_FOR_TILE(p, v) {
      const Floats x = sums[p][v];

      sums[p][v] =
          mul_add(below(zero, x), load(ending.slope + channel + v * kLanes), above(zero, x));
    }
  } else if (curve == Curve::kSlopes) {
    const auto zero = reinterpret_cast<Ints>(splat(ending.spec.low));
    EDGERT_FOR_TILE(p, v) {
      sums[p][v] = mul_add(sums[p][v], load(ending.slope + channel + v * kLanes),
                           above(zero, sums[p][v]) * load(ending.rest + channel + v * kLanes));
    }
  }
  store_sums(sums, ending.out + pixel * ending.pitch + channel, ending.pitch);
}

}  // namespace edgert::engine
