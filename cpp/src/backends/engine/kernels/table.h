// Every kernel, for the instruction set that the including file is compiled for. Kernels call no
// inline function of the standard library, since the linker could keep that copy for everyone.
#pragma once

#include "backends/engine/kernels/curves.h"
#include "backends/engine/kernels/dense.h"
#include "backends/engine/kernels/depthwise.h"
#include "backends/engine/kernels/grids.h"
#include "backends/engine/kernels/lone_pixel.h"
#include "backends/engine/kernels/pixels.h"

namespace edgert::engine {

static constexpr Kernels kernel_table(const char* name) {
  return {name,
          kLanes,
          panel_vectors,
          dense,
          lone_pixel<float>,
          lone_pixel<std::uint16_t>,
          {{depthwise<3, 1>, depthwise<3, 2>}, {depthwise<5, 1>, depthwise<5, 2>}},
          window<Gather::kWeigh>,
          window<Gather::kAverage>,
          window<Gather::kLargest>,
          mean,
          affine,
          nearest,
          bilinear,
          apply_curve,
          combine,
          copy_grid};
}

}  // namespace edgert::engine
