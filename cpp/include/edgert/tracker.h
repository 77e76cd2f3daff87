// Gives each detected object a number that lasts from frame to frame.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "edgert/api.h"
#include "edgert/geometry.h"

namespace edgert {

// In place of an id, for a box that is not part of a confirmed track.
inline constexpr std::int64_t kUnconfirmed = -1;

struct TrackerOptions {
  double start_score = 0.25;     // A weaker box can continue a track, but not start one.
  double confident_score = 0.6;  // Boxes this strong are preferred, and confirmed sooner.
  double max_gap = 1.5;          // Seconds for which a track that is not found keeps its id.
  int max_tracks = 10000;        // Beyond it, the tracks that have been lost longest end.
};

// Follows the boxes of one camera. One thread at a time may use it.
class EDGERT_API Tracker {
 public:
  // Throws InvalidInput for an option that is out of range.
  explicit Tracker(const TrackerOptions& options = {});
  Tracker(const Tracker& other);
  Tracker& operator=(const Tracker& other);
  ~Tracker();

  const TrackerOptions& options() const;

  // An id for each of one frame's boxes, or kUnconfirmed. Ids count from 1 and are never reused.
  // `classes` is empty or has one for each box; a track never changes its class. Call it for a
  // frame without boxes too, but not for one that was dropped or failed.
  //
  // `timestamp` is in seconds. One that lies more than max_gap before the last means a new clock,
  // as when a video starts again, and ends every track. A box without area stays kUnconfirmed.
  // Throws InvalidInput, and changes nothing, if the lengths differ, a number is not finite or a
  // box's corners are swapped.
  std::vector<std::int64_t> update(const std::vector<Box>& boxes, const std::vector<float>& scores,
                                   const std::vector<int>& classes, double timestamp);

  // The tracks that it holds: unconfirmed, found and lost.
  int size() const;

  // Ends every track, as for a cut to another scene.
  void reset();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace edgert
