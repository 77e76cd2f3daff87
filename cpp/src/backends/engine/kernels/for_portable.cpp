#define EDGERT_PORTABLE_LANES 4
#include "backends/engine/kernels/table.h"

namespace edgert::engine {

const Kernels& portable_kernels() {
  static constexpr Kernels kTable = kernel_table("portable");
  return kTable;
}

}  // namespace edgert::engine
