#include "backends/engine/kernels/table.h"

namespace edgert::engine {

const Kernels& avx2_kernels() {
  static constexpr Kernels kTable = kernel_table("avx2");
  return kTable;
}

}  // namespace edgert::engine
