#pragma once

#include <algorithm>
#include <optional>

namespace edgert::streaming {

// When a task is to hear that no frame has come. Times are in monotonic_seconds().
class SilenceClock {
 public:
  bool watching() const { return watching_; }

  void watch(double now) {
    if (!watching_) since_ = now;
    watching_ = true;
  }
  void ignore() { watching_ = false; }

  void note_frame(double timestamp, double now) {
    timestamp_ = timestamp;
    since_ = now;
    not_before_ = 0;
  }

  double due(double limit) const { return std::max(since_ + limit, not_before_); }

  // Puts the next time off, and returns `now` on the frames' clock.
  double tick(double now) {
    not_before_ = now + kRepeatSeconds;
    return timestamp_ ? *timestamp_ + (now - since_) : 0;
  }

 private:
  static constexpr double kRepeatSeconds = 1;

  bool watching_ = false;
  std::optional<double> timestamp_;  // The latest frame's.
  double since_ = 0;
  double not_before_ = 0;
};

}  // namespace edgert::streaming
