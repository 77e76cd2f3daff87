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

// The frame's own pixels, upright but not stretched: what the filters read.
class PixelGrid {
 public:
  explicit PixelGrid(const Frame& frame);

  int columns() const { return size_.width; }
  int rows() const { return size_.height; }

  // From the picture as it is shown. The region must not be turned.
  Point locate(Point shown) const;
  Region locate(Region shown) const;

 private:
  Size shown_;
  Size size_;
};

Transform tensor_to_frame(const Recipe& recipe, const Frame& frame, const Region& region);

}  // namespace edgert::preprocess
