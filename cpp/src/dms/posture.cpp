#include "dms/posture.h"

#include <algorithm>
#include <utility>

namespace edgert::dms {
namespace {

constexpr double kBowedDegrees = 30;
constexpr double kPostureMemorySeconds = 60;
constexpr double kLongestPostureStep = 0.5;  // Seconds.

}  // namespace

void Posture::learn(double pitch, double now) {
  const double step = std::clamp(now - std::exchange(time_, now), 0.0, kLongestPostureStep);
  if (!usual_) {
    usual_ = pitch;
  } else if (bowed(pitch)) {
    // Slowly even at the start, but a camera that has slipped is learned in the end.
    *usual_ += (pitch - *usual_) * step / kPostureMemorySeconds;
  } else if (step > 0) {
    seconds_ = std::min(seconds_ + step, kPostureMemorySeconds);
    *usual_ += (pitch - *usual_) * step / seconds_;
  }
}

bool Posture::bowed(double pitch) const { return usual_ && pitch < *usual_ - kBowedDegrees; }

}  // namespace edgert::dms
