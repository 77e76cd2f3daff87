// The tiles and panels of AVX-512, in code that any processor runs.
#define EDGERT_PORTABLE_LANES 16
#include "backends/engine/kernels/table.h"

namespace edgert::engine {

const Kernels& sixteen_lane_kernels() {
  static constexpr Kernels kTable = kernel_table("sixteen_lanes");
  return kTable;
}

}  // namespace edgert::engine
