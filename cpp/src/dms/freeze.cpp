#include "dms/freeze.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace edgert::dms {
namespace {

// Changes, as shares of the picture's contrast: of a repeat, the most of any frame but a key frame,
// and the most by which any block strays from the frozen picture.
constexpr double kRepeatChange = 0.0004;
constexpr double kRetouchChange = 0.006;
constexpr double kRetouchStray = 0.08;
constexpr int kRepeatsToFreeze = 3;
// A sleeper in a much compressed video also repeats frames, and is known by having moved since.
constexpr double kAliveSeconds = 5;

}  // namespace

bool Freeze::holds(const Patch& picture, double change, double now) {
  const double contrast = picture.deviation();
  repeats_ = change <= kRepeatChange * contrast ? std::min(repeats_ + 1, kRepeatsToFreeze) : 0;
  const bool key_frame = change > kRetouchChange * contrast;
  const bool noisy = std::exchange(after_key_frame_, key_frame) && key_frame;
  if (frozen_ && (noisy || picture.local_difference(*frozen_) > kRetouchStray * contrast)) {
    frozen_.reset();
    thawed_ = now;
  }
  if (!frozen_ && repeats_ == kRepeatsToFreeze) frozen_ = picture;
  return frozen_ && !(thawed_ && std::abs(now - *thawed_) < kAliveSeconds);
}

}  // namespace edgert::dms
