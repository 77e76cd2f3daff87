#pragma once

#include <string>
#include <vector>

#include "edgert/model.h"

namespace edgert::runner {

// Floats in 0 to 1. Whole numbers are ones, which are valid as token ids and masks alike. `shapes`
// are the values of --shape, and `options` those of an input that takes frames. A free batch is 1.
NamedTensors random_inputs(const Session& session, const std::vector<std::string>& shapes,
                           const ModelOptions& options);

}  // namespace edgert::runner
