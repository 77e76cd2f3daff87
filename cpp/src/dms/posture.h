#pragma once

#include <optional>

namespace edgert::dms {

// How high the driver usually holds their head, as the camera sees it.
class Posture {
 public:
  void learn(double pitch, double now);
  // Whether the head is so far down that the upper lids cover even open eyes.
  bool bowed(double pitch) const;

 private:
  std::optional<double> usual_;
  double seconds_ = 0;  // Of learning.
  double time_ = 0;
};

}  // namespace edgert::dms
