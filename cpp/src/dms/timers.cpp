#include "dms/timers.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace edgert::dms {
namespace {

// Frames that span less than this count as one, since a video may show a picture twice.
constexpr double kOddFrameSeconds = 0.05;

}  // namespace

Episode::Episode(std::vector<Level> levels, double max_gap, std::optional<EventKind> brief)
    : levels_(std::move(levels)), max_gap_(max_gap), brief_(brief) {
  std::sort(levels_.begin(), levels_.end(), [](const Level& a, const Level& b) {
    return std::tie(a.seconds, a.kind) < std::tie(b.seconds, b.kind);
  });
}

void Episode::expire(double now, Assessment& out) {
  if (!at_least(max_gap_, now - gap_from_)) abandon(out);
}

void Episode::update(double now, std::optional<bool> holds, Assessment& out,
                     std::optional<double> began) {
  if (holds == true) {
    if (!start_) start_ = began.value_or(now);
    last_held_ = gap_from_ = now;
    ++held_frames_;
    unseen_since_.reset();
    denied_since_.reset();
    const bool overdue = deadline_ && at_least(now, *deadline_);
    while (raised_.size() < levels_.size()) {
      const Level& level = levels_[raised_.size()];
      if (!overdue && !at_least(now - *start_, level.seconds)) break;
      raised_.push_back({level.kind, *start_, now, std::nullopt, level.cause});
      out.events.push_back(raised_.back());
    }
  } else if (start_) {
    unseen_since_ = unseen_since_.value_or(now);
    if (!holds) return;
    denied_since_ = denied_since_.value_or(now);
    ++denied_frames_;
    // Frames that make up over a third of the stretch are not odd ones.
    if (at_least(now - *denied_since_, kOddFrameSeconds) || 2 * denied_frames_ > held_frames_ + 1)
      stop(now, out);
  }
}

void Episode::wait(double now) {
  if (!start_ || denied_since_) return;
  unseen_since_ = unseen_since_.value_or(now);
  gap_from_ = now;
}

void Episode::stop(double now, Assessment& out) {
  if (!start_) return;
  double time = unseen_since_.value_or(now);
  if (brief_ && raised_.empty()) {
    // Frames are missing, and it was not seen to last that long.
    if (at_least(time - *start_, levels_[0].seconds)) time = last_held_;
    raised_.push_back({*brief_, *start_, denied_since_.value_or(now), time, std::nullopt});
    out.events.push_back(raised_.back());
  }
  end(time, out);
}

void Episode::abandon(Assessment& out) {
  if (denied_since_) {
    stop(*denied_since_, out);
  } else {
    end(unseen_since_.value_or(last_held_), out);
  }
}

bool Episode::confirmed() const { return at_least(seconds(), kOddFrameSeconds); }

void Episode::set_cause(Cause cause) {
  for (Level& level : levels_) level.cause = cause;
}

void Episode::end(double time, Assessment& out) {
  for (Event& event : raised_) {
    event.end = time;
    out.ended.push_back(event);
  }
  raised_.clear();
  start_.reset();
  unseen_since_.reset();
  denied_since_.reset();
  deadline_.reset();
  held_frames_ = denied_frames_ = 0;
}

void Tally::add(double from, double to) {
  if (!intervals_.empty() && intervals_.back().to == from) {
    intervals_.back().to = to;
  } else if (from < to) {
    intervals_.push_back({from, to});
  }
}

void Tally::take(Tally& later) {
  for (const Interval& interval : later.intervals_) add(interval.from, interval.to);
  later.clear();
}

void Tally::forget_before(double time) {
  while (!intervals_.empty() && intervals_.front().to <= time) intervals_.pop_front();
  if (!intervals_.empty()) intervals_.front().from = std::max(intervals_.front().from, time);
}

double Tally::seconds() const {
  double total = 0;
  for (const Interval& interval : intervals_) total += interval.to - interval.from;
  return total;
}

std::optional<double> Tally::earliest() const {
  return intervals_.empty() ? std::nullopt : std::optional(intervals_.front().from);
}

}  // namespace edgert::dms
