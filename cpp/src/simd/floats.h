// The widest float vector that the including file is compiled for, or with EDGERT_PORTABLE_LANES a
// portable one of that many lanes. Each wrapper has the same few names; +, -, *, /, comparisons and
// bit operations are the compiler's own. All is private to the including file, so files built for
// different instruction sets share no code.
//
// larger(a, b) and smaller(a, b) give NaN if b is NaN. If only a is, they may give either.
// in_order(v) is v, worked out after all that went through it before.
#pragma once

#include <cstdint>

#define EDGERT_INLINE inline __attribute__((always_inline))

#if defined(EDGERT_PORTABLE_LANES)
#include "simd/floats_portable.h"
#elif defined(__AVX512F__)
#include "simd/floats_avx512.h"
#elif defined(__AVX2__)
#include "simd/floats_avx2.h"
#else
#include "simd/floats_neon.h"
#endif

namespace edgert::simd::floats {

using Ints = std::int32_t __attribute__((vector_size(sizeof(Floats))));
using Bits = std::uint32_t __attribute__((vector_size(sizeof(Floats))));

static EDGERT_INLINE Bits to_bits(Floats v) { return reinterpret_cast<Bits>(v); }
static EDGERT_INLINE Floats from_bits(Bits v) { return reinterpret_cast<Floats>(v); }

}  // namespace edgert::simd::floats
