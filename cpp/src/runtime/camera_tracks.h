#pragma once

#include <cstdint>
#include <optional>

#include "edgert/answer.h"
#include "edgert/task.h"
#include "edgert/tracker.h"

namespace edgert {

// One camera's tracker, and its clock. One thread at a time may use it.
class CameraTracks {
 public:
  explicit CameraTracks(const TrackerOptions& options) : tracker_(options) {}

  // Gives each detection its id.
  void follow(Detections& found, const FramePlace& place);
  // As for the frame that comes straight after the last.
  void follow_next(Detections& found, std::optional<double> timestamp) {
    follow(found, {index_ + 1, timestamp});
  }
  void reset() { tracker_.reset(); }

 private:
  Tracker tracker_;
  std::int64_t index_ = -1;  // Of the last frame.
  double seconds_ = 0;
};

}  // namespace edgert
