#pragma once

#include <optional>

#include "dms/freeze.h"
#include "dms/patch.h"
#include "edgert/dms/events.h"

namespace edgert::dms {

// Measures the picture as a whole, and tells the frames that a strobed lamp did not light.
class PictureWatch {
 public:
  enum class Lighting {
    kLit,
    kUnlit,       // Far darker than a moment ago. It shows nothing, and nothing has changed by it.
    kLitAfterGap  // Too long after the last lit frame for a face to be where it was.
  };

  // Fills the picture's signals. `face` is where a face is being followed, if one is.
  Lighting measure(const Frame& frame, const Box& area, const std::optional<Region>& face,
                   Signals& signals);

 private:
  struct LitFrame {
    Patch picture;
    double time;
  };

  Sampler sampler_{48, 48};
  Freeze freeze_;
  std::optional<LitFrame> lit_;  // The latest.
  bool unlit_ = false;           // The frame before.
};

}  // namespace edgert::dms
