// Which of a frame's boxes continues which track.
#pragma once

#include <cstdint>
#include <vector>

#include "edgert/tracker.h"
#include "tracking/motion.h"

namespace edgert {

struct TrackCandidate {
  Sighting seen;
  int class_index = 0;
  float score = 0;
  bool is_confident = false;
  int position = 0;  // Among the caller's boxes.
};

struct Track {
  explicit Track(const TrackCandidate& first)
      : motion(first.seen), last_box(first.seen.box), class_index(first.class_index) {}

  Motion motion;
  Box last_box;
  int class_index;
  std::int64_t id = kUnconfirmed;
  double unseen_seconds = 0;
  std::int64_t missed_frames = 0;  // Since it was last found. Dropped frames do not count.
  int evidence = 0;                // Toward its confirmation.
};

// Whether `candidate` is so near what `track` expects that chance is no likely reason.
bool fits_closely(const Track& track, const TrackCandidate& candidate);

// Sorts `candidates`, and returns the place in them of each track's, or kUnassigned. Moves every
// track by as much as the camera seems to have moved.
std::vector<int> match(std::vector<Track>& tracks, std::vector<TrackCandidate>& candidates);

}  // namespace edgert
