// Looks away from the road: one long glance, and short ones that add up.
#pragma once

#include <optional>

#include "dms/road_ahead.h"
#include "dms/timers.h"

namespace edgert::dms {

// `direction` counts from the road. `share` scales the limits.
bool off_road(const Direction& direction, const Thresholds& limits, double share = 1);

class GlanceRules {
 public:
  GlanceRules(const Thresholds& limits, const RoadAhead& road);

  // Forgets the time away so far.
  void restart(double time);
  // Books the time between two frames to what the first showed.
  void book(double from, double to, bool moving);
  // `head` is where the head points from the road, even if its face is out of sight. While
  // `searching`, the face is missing but the seat is not yet known to be empty.
  void update(const Signals& signals, const std::optional<Direction>& head, bool searching,
              Assessment& out);

  // Whether an event of these rules would also have been raised by the time spent moving alone.
  bool earned_moving(EventKind kind) const;
  // Whether the vehicle was moving as this glance began.
  bool began_moving() const { return began_moving_; }

  Episode glance;
  Episode glances;

 private:
  std::optional<bool> looks_away(const Direction& head, const Assessment& out);
  void add_up(double now, Assessment& out);

  const Thresholds& limits_;
  const RoadAhead& road_;
  Tally away_;
  Tally away_moving_;
  double parked_ = 0;  // Seconds of this glance.
  double last_away_ = 0;
  bool added_up_moving_ = false;
  bool began_moving_ = false;
  bool was_away_ = false;
  bool was_distracted_ = false;
  bool eyes_only_ = false;
};

}  // namespace edgert::dms
