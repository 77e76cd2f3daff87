// When a player would show each picture of a video file.
#pragma once

#include <cstdint>
#include <optional>

#include "graph.h"

namespace edgert::runner {

// Lays pictures end to end wherever their own times are missing, stand still or jump.
class Timeline {
 public:
  // Without `jumps_ahead`, a step forward of any length is a pause in the recording.
  // Without `knows_start`, the first picture is at 0.
  Timeline(bool jumps_ahead, bool knows_start)
      : jumps_ahead_(jumps_ahead), knows_start_(knows_start) {}

  // Seconds from the file's start, which always rise.
  double place(const Picture& picture);

 private:
  bool has_jumped(std::int64_t stated) const;

  bool jumps_ahead_;
  bool knows_start_;
  // All in nanoseconds.
  std::optional<std::int64_t> stated_;  // The latest.
  std::int64_t shift_ = 0;
  std::int64_t earliest_ = 0;  // For the next picture, as is `due_`.
  std::int64_t due_ = 0;
};

// Nanoseconds, by its own word or else by its rate.
std::int64_t length_of(const Picture& picture);

}  // namespace edgert::runner
