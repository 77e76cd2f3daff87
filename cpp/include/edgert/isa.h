#pragma once

#include <vector>

#include "edgert/api.h"
#include "edgert/names.h"

namespace edgert {

// The instruction sets that the preprocessing kernels are written for.
enum class Isa { kScalar, kAvx2, kNeon };
EDGERT_NAMED_ENUM(Isa);

// What this build can run on this processor, slowest first.
EDGERT_API std::vector<Isa> supported_isas();

// The fastest supported one, or the one that EDGERT_ISA names. The variable is read once.
// Throws InvalidInput if it names one that cannot run here.
EDGERT_API Isa active_isa();

}  // namespace edgert
