// Whether the eyes are open, how long they have been shut, and PERCLOS.
#pragma once

#include <optional>

#include "dms/calibration.h"
#include "dms/road_ahead.h"
#include "dms/timers.h"

namespace edgert::dms {

class ClosureRules {
 public:
  ClosureRules(const Thresholds& limits, const RoadAhead& road);

  // The clock starts, or starts again, at `time`.
  void restart(double time);
  // Books the time between two frames to what the first showed.
  void book(double from, double to);
  // `head` is where the head points from the road, even if its face is out of sight. A `repeated`
  // picture shows that the eyes were shut, and not that they still are.
  void update(const Signals& signals, const std::optional<Direction>& head, bool repeated,
              double step, Assessment& out);
  // For a frame that is passed over.
  void report_perclos(double now, Assessment& out) const;
  void change_driver() { levels_.forget(); }

  // Whether the eyes have been shut for longer than a blink.
  bool lasting() const;

  Episode closure;
  Episode drowsy;

 private:
  std::optional<double> measure(const Signals& signals, Assessment& out) const;
  double lid_share(const Signals& signals, double openness) const;
  std::optional<bool> judge(double step, Assessment& out);
  void update_perclos(double now, Assessment& out);

  const Thresholds& limits_;
  const RoadAhead& road_;
  EyeLevels levels_;
  Tally seen_;
  Tally shut_;
  Tally shut_in_closure_;  // Joins shut_ once the closure is too long for a blink.
  double began_ = 0;
  double ajar_ = 0;      // Seconds of this closure between the two thresholds, less those below.
  bool dozing_ = false;  // This closure outlasted a blink while the head was still up.
  bool was_seen_ = false;
  bool was_shut_ = false;
};

}  // namespace edgert::dms
