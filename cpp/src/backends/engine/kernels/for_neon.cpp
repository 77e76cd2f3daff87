#include "backends/engine/kernels/table.h"

namespace edgert::engine {

const Kernels& neon_kernels() {
  static constexpr Kernels kTable = kernel_table("neon");
  return kTable;
}

}  // namespace edgert::engine
