#pragma once

#include "edgert/isa.h"

namespace edgert::simd {

// Returns `isa`, or throws InvalidInput if this build or this processor cannot run it.
Isa checked_isa(Isa isa);

}  // namespace edgert::simd
