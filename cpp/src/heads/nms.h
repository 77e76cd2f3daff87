#pragma once

#include <cstddef>
#include <vector>

#include "edgert/geometry.h"

namespace edgert {

// The positions of up to `most` boxes that no earlier one that stays overlaps by more than
// `threshold`. The boxes are finite and best first. `classes` has one for each, or is empty.
std::vector<int> survivors(const std::vector<Box>& boxes, const std::vector<int>& classes,
                           double threshold, std::size_t most);

}  // namespace edgert
