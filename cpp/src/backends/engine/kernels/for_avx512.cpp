#include "backends/engine/kernels/table.h"

namespace edgert::engine {

const Kernels& avx512_kernels() {
  static constexpr Kernels kTable = kernel_table("avx512");
  return kTable;
}

}  // namespace edgert::engine
