// The geometry of a recipe's `fit`: where the resized picture lies in the tensor.
#pragma once

#include "edgert/frame.h"
#include "edgert/geometry.h"
#include "edgert/recipe.h"

namespace edgert::preprocess {

// One axis of the tensor, after mirroring.
struct Span {
  int resized = 0;  // The length of the whole resized picture.
  int origin = 0;   // Where it starts in the tensor; negative when it is cropped.
  int begin = 0;    // The tensor pixels that it covers. The rest is padding.
  int end = 0;

  int size() const { return end - begin; }
};

struct Placement {
  Span x;
  Span y;
};

Placement place(const Recipe& recipe, const Region& region);

Transform tensor_to_frame(const Recipe& recipe, const Frame& frame, const Region& region);

}  // namespace edgert::preprocess
