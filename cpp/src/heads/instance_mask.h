// An object's mask as a sum of a model's prototypes.
#pragma once

#include <vector>

#include "edgert/answer.h"
#include "edgert/recipe.h"

namespace edgert {

// Does no work until the mask is read. `prototypes` has four sides and owns its memory. `box` is in
// the input tensor's pixels.
InstanceMask mask_of_prototypes(const Tensor& prototypes, Layout layout,
                                std::vector<float> coefficients, const Box& box,
                                const Transform& transform);

}  // namespace edgert
