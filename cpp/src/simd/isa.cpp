#include "edgert/isa.h"

#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "edgert/error.h"
#include "preprocess/kernels/kernels.h"

namespace edgert {

EDGERT_ENUM_NAMES(Isa, "instruction set", "scalar", "avx2", "neon")

namespace {

Isa checked(Isa isa) {
  const std::vector<Isa> supported = supported_isas();
  if (std::find(supported.begin(), supported.end(), isa) == supported.end()) {
    throw InvalidInput(concat("this machine cannot run ", name_of(isa),
                              "; it supports: ", join(supported, ", ", name_of<Isa>)));
  }
  return isa;
}

Isa isa_from_environment() {
  const char* forced = std::getenv("EDGERT_ISA");
  if (forced == nullptr || *forced == '\0') return supported_isas().back();
  try {
    return checked(from_name<Isa>(forced));
  } catch (const InvalidInput& error) {
    throw InvalidInput(concat("EDGERT_ISA: ", error.what()));
  }
}

}  // namespace

std::vector<Isa> supported_isas() {
#if defined(EDGERT_AVX2)
  // Every processor with these two also has the F16C instructions that the kernels use.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return {Isa::kScalar, Isa::kAvx2};
  }
  return {Isa::kScalar};
#elif defined(EDGERT_NEON)
  return {Isa::kScalar, Isa::kNeon};
#else
  return {Isa::kScalar};
#endif
}

Isa active_isa() {
  static const Isa active = isa_from_environment();
  return active;
}

const preprocess::Kernels& preprocess::kernels_for(Isa isa) {
  checked(isa);
#if defined(EDGERT_AVX2) || defined(EDGERT_NEON)
  if (isa != Isa::kScalar) return simd_kernels();
#endif
  return scalar_kernels();
}

}  // namespace edgert
