#pragma once

#include <algorithm>
#include <optional>

namespace edgert::streaming {

// Decides when a live frame may start beside another. One that starts too soon only waits inside
// the device, where a newer frame can no longer take its place. So this learns how long a frame
// takes alone, and spaces the starts until overlapping frames take little longer than that.
class Pacing {
 public:
  bool allows_overlap(double now) const {
    return overlaps_ < kLongestRun && now - last_start_ >= spacing_;
  }

  // Returns the seconds since the start before, if that frame still runs.
  std::optional<double> start(double now, bool overlaps) {
    const double gap = now - last_start_;
    last_start_ = now;
    overlaps_ = overlaps ? overlaps_ + 1 : 0;
    return overlaps ? std::optional(gap) : std::nullopt;
  }

  // `gap` is what start() returned for the frame that took `seconds`.
  void finish(std::optional<double> gap, double seconds) {
    alone_ = gap ? std::min(alone_, seconds) : seconds;
    const double waited = seconds - alone_;
    if (gap && waited > kTolerance * alone_) {
      // What the device needs for a frame, and a little more to clear the queue that has formed.
      const double device_time = *gap + waited - last_wait_;
      spacing_ = device_time + waited / 2;
    } else {
      spacing_ = kProbe * std::min(spacing_, alone_);
    }
    last_wait_ = waited;
  }

 private:
  static constexpr int kLongestRun = 32;  // Then one starts alone, in case the speed has changed.
  static constexpr double kTolerance = 0.05;
  static constexpr double kProbe = 0.98;  // While no frame waits, the spacing shrinks by this.

  double alone_ = 0;
  double spacing_ = 0;
  double last_start_ = 0;
  double last_wait_ = 0;
  int overlaps_ = 0;  // In a row.
};

}  // namespace edgert::streaming
