// Whether someone is still in the seat when their face is out of sight, and which way they point.
#pragma once

#include <deque>
#include <optional>

#include "dms/road_ahead.h"

namespace edgert::dms {

struct Whereabouts {
  bool present = false;
  std::optional<Direction> head;  // From the road.
};

class LostHead {
 public:
  LostHead(const Thresholds& limits, const RoadAhead& road) : limits_(limits), road_(road) {}

  // `moving` is unset if the speed is unknown.
  Whereabouts locate(const Signals& signals, std::optional<bool> moving);
  void forget() { trail_.clear(); }

 private:
  struct Sample {
    double time;
    Direction pose;
  };

  std::optional<Direction> heading() const;

  const Thresholds& limits_;
  const RoadAhead& road_;
  std::deque<Sample> trail_;  // The last moments in which the face was seen.
};

}  // namespace edgert::dms
