#include "dms/wall_clock.h"

#include <algorithm>
#include <string>

#include "edgert/error.h"
#include "edgert/log.h"

namespace edgert::dms {

void WallClock::check(double now) {
  // So many, because a network camera begins with a burst of the frames that were buffered.
  constexpr int kFramesToJudge = 100;
  constexpr int kFastestCameraFps = 125;
  const char* const fix =
      "give each frame its timestamp in seconds, or use edgert.stream(monitor, source)";
  if (live_) return;
  if (frames_ == 0) first_ = now;
  frames_ = std::min(frames_ + 1, 1 << 30);
  if (frames_ == 2) {
    write_log(LogLevel::kWarning,
              std::string("the monitor times frames without timestamps by their arrival, which is "
                          "right only for a live camera; for a recording, ") +
                  fix);
  }
  if (frames_ < kFramesToJudge) return;
  live_ = (now - first_) * kFastestCameraFps >= frames_ - 1;
  if (live_) return;
  throw InvalidInput(
      "these frames have no timestamps and come at over " + std::to_string(kFastestCameraFps) +
      " fps, so they are not a live camera's and every duration would be wrong; " + fix);
}

}  // namespace edgert::dms
