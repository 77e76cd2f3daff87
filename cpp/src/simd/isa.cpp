#include "edgert/isa.h"

#include <algorithm>

#include "base/fork.h"
#include "base/text.h"
#include "edgert/error.h"
#include "edgert/process.h"
#include "simd/supported.h"

namespace edgert {

EDGERT_ENUM_NAMES(Isa, "instruction set", "scalar", "avx2", "neon")

namespace {

Isa isa_from_environment() {
  const std::string forced = environment("EDGERT_ISA");
  if (forced.empty()) return supported_isas().back();
  try {
    return simd::checked_isa(from_name<Isa>(forced));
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
  static BriefMutex first_call;  // A child would wait for ever for a static that was being made.
  const std::lock_guard lock(first_call);
  static const Isa active = isa_from_environment();
  return active;
}

Isa simd::checked_isa(Isa isa) {
  const std::vector<Isa> supported = supported_isas();
  if (std::find(supported.begin(), supported.end(), isa) == supported.end()) {
    throw InvalidInput(concat("this machine cannot run ", name_of(isa),
                              "; it supports: ", join(supported, ", ", name_of<Isa>)));
  }
  return isa;
}

}  // namespace edgert
