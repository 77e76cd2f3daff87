// Refuses frames that keep coming too far apart for any timer to run.
#pragma once

#include <deque>
#include <optional>

namespace edgert::dms {

class RateCheck {
 public:
  explicit RateCheck(double max_gap) : max_gap_(max_gap) {}

  // Takes each frame's time. Throws InvalidInput for a frame that follows a gap, once gaps are the
  // rule. A frame that comes in time always passes, so a source may recover.
  void check(double time);

 private:
  double max_gap_;
  std::optional<double> previous_;
  std::deque<double> steps_;  // The latest few, in seconds.
};

}  // namespace edgert::dms
