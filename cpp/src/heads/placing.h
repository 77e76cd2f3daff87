// From the input tensor's pixels to the frame's.
#pragma once

#include "heads/candidate.h"

namespace edgert {

// An upright box becomes the upright box around its corners.
Detection placed_upright(const Candidate& found, const Transform& transform);
Detection placed_turned(const Candidate& found, const Transform& transform);

Box clipped(const Box& box, Size frame);

}  // namespace edgert
