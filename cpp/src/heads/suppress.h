// The ways in which models' makers thin out candidates. Each gives at most `most`, best first, and
// only compares those of one class.
#pragma once

#include <cstddef>

#include "heads/candidate.h"

namespace edgert {

using Suppress = Candidates(Candidates candidates, double iou, std::size_t most);

// Removes none for their overlap.
Suppress keep_best;
// Greedy non-maximum suppression.
Suppress suppress_greedily;
// The same, on boxes cut to whole pixels, as OpenCV's face detector has it.
Suppress suppress_whole_pixels;
// Removes each turned box that any better one overlaps, kept or not, as Ultralytics does.
Suppress suppress_turned;
// Replaces the best box and those that overlap it by their mean, weighted by score.
Suppress blend_overlapping;

}  // namespace edgert
