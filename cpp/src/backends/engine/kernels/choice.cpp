#include "backends/engine/kernels/kernels.h"
#include "edgert/isa.h"
#include "edgert/process.h"

namespace edgert::engine {

std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> all{&portable_kernels()};
#if defined(EDGERT_AVX2)
  if (supported_isas().back() == Isa::kAvx2) {
    all.push_back(&avx2_kernels());
    if (__builtin_cpu_supports("avx512f")) all.push_back(&avx512_kernels());
  }
#elif defined(EDGERT_NEON)
  all.push_back(&neon_kernels());
#endif
  return all;
}

const Kernels& active_kernels() {
  const std::vector<const Kernels*> all = supported_kernels();
  if (active_isa() == Isa::kScalar) return *all.front();
  return environment("EDGERT_ISA").empty() ? *all.back() : *all.at(1);
}

}  // namespace edgert::engine
