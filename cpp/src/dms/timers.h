// How long a condition has held: in one stretch, and in total within a window.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "edgert/dms/events.h"

namespace edgert::dms {

// Allows for rounding, since 4.4 - 1.4 need not be 3 in binary.
inline bool at_least(double seconds, double threshold) { return seconds >= threshold - 1e-6; }

// What has begun lasts until its signal is back under this share of the threshold.
constexpr double kReleaseShare = 0.8;

// One stretch of a condition, with an event for each duration that it reaches. It runs on through
// an odd frame, so its end is known a frame or two late, and is then dated back.
class Episode {
 public:
  struct Level {
    EventKind kind;
    double seconds;
    std::optional<Cause> cause = std::nullopt;
  };

  // A stretch that is seen to end before it reaches any level is reported as `brief`.
  Episode(std::vector<Level> levels, double max_gap, std::optional<EventKind> brief = {});

  // Ends the stretch if it has not been seen for longer than the gap. Call it before update().
  void expire(double now, Assessment& out);
  // `holds` is unset if the frame cannot tell. A stretch that begins now is dated `began`.
  void update(double now, std::optional<bool> holds, Assessment& out,
              std::optional<double> began = {});
  // For a frame that cannot tell, and that does not count toward the gap either.
  void wait(double now);
  // As a frame in which the condition does not hold, and which cannot be an odd one.
  void stop(double now, Assessment& out);
  // Ends the stretch when it was last seen.
  void abandon(Assessment& out);

  const std::optional<double>& start() const { return start_; }
  const std::vector<Event>& raised() const { return raised_; }
  // From the start to the latest frame in which it held. 0 without a stretch.
  double seconds() const { return start_ ? last_held_ - *start_ : 0; }
  // Whether the stretch is more than an odd frame itself.
  bool confirmed() const;
  // If this stretch lasts until `time`, it then reaches every level.
  void set_deadline(double time) { deadline_ = time; }
  // For the events that are yet to be raised.
  void set_cause(Cause cause);

 private:
  void end(double time, Assessment& out);

  std::vector<Level> levels_;  // Shortest first.
  double max_gap_;
  std::optional<EventKind> brief_;
  std::optional<double> start_;
  double last_held_ = 0;
  double gap_from_ = 0;
  std::optional<double> unseen_since_;
  std::optional<double> denied_since_;  // The first of the latest frames in which it did not hold.
  std::optional<double> deadline_;
  std::int64_t held_frames_ = 0;
  std::int64_t denied_frames_ = 0;
  std::vector<Event> raised_;
};

// The total length of the intervals in a sliding window.
class Tally {
 public:
  // Intervals come in order and do not overlap.
  void add(double from, double to);
  // Empties `later` into this one.
  void take(Tally& later);
  void forget_before(double time);
  void clear() { intervals_.clear(); }

  double seconds() const;
  std::optional<double> earliest() const;

 private:
  struct Interval {
    double from;
    double to;
  };
  std::deque<Interval> intervals_;
};

}  // namespace edgert::dms
