#pragma once

#include <optional>

#include "dms/patch.h"

namespace edgert::dms {

// An encoder keeps retouching a frozen picture, above all at key frames. This tells such changes
// from a sensor's noise, which is in every frame, and from movement, which adds up.
class Freeze {
 public:
  // Whether `picture`, which differs from the one before by `change`, is a frozen one retouched.
  bool holds(const Patch& picture, double change, double now);

 private:
  std::optional<Patch> frozen_;
  int repeats_ = 0;  // In a row.
  bool after_key_frame_ = false;
  std::optional<double> thawed_;  // When a picture that seemed frozen last moved.
};

}  // namespace edgert::dms
