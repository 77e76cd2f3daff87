// How far two detections cover the same pixels.
#pragma once

#include <cstdint>

#include "edgert/answer.h"

namespace edgert {

// The IoU of their boxes, which may be turned.
double box_overlap(const Detection& a, const Detection& b);

struct PixelOverlap {
  std::int64_t both = 0;
  std::int64_t either = 0;

  double iou() const {
    return either == 0 ? 1 : static_cast<double>(both) / static_cast<double>(either);
  }
  double differing() const { return static_cast<double>(either - both); }
};

PixelOverlap patch_overlap(const MaskPatch& a, const MaskPatch& b);

}  // namespace edgert
