#include "sixteen_lanes.h"

#define EDGERT_PORTABLE_LANES 16
#include "backends/engine/kernels/table.h"

namespace edgert::engine {

const Kernels& sixteen_lane_kernels() {
  static constexpr Kernels kTable = kernel_table("sixteen_lanes");
  return kTable;
}

}  // namespace edgert::engine
