#pragma once

#include "backends/engine/kernels/kernels.h"

namespace edgert::engine {

// The tiles and panels of AVX-512, in code that any processor runs.
const Kernels& sixteen_lane_kernels();

}  // namespace edgert::engine
