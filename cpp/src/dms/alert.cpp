#include "dms/alert.h"

#include <algorithm>
#include <cmath>

namespace edgert::dms {
namespace {

constexpr int kAdvisory = 1;
constexpr int kWarning = 2;
constexpr int kUrgent = 3;
// After this long at a low speed, the vehicle moves off with no alert left over.
constexpr double kStoppedSeconds = 1;

}  // namespace

void Speedometer::update(const Signals& signals) {
  if (signals.speed_kmh) {
    kmh_ = signals.speed_kmh;
    read_at_ = signals.timestamp - std::max(signals.speed_age.value_or(0), 0.0);
  }
  const double age = signals.timestamp - read_at_;
  if (age < 0 || !at_least(limits_.speed_seconds, age)) kmh_.reset();
}

std::optional<bool> Speedometer::moving() const {
  if (!kmh_) return std::nullopt;
  return std::abs(*kmh_) >= limits_.moving_kmh;  // Some vehicles report reverse as negative.
}

void AlertPolicy::restart() {
  level_ = 0;
  emergency_ = false;
  last_moving_.reset();
}

int AlertPolicy::level_of(const Event& event) const {
  switch (event.kind) {
    case EventKind::kBlink:
    case EventKind::kYawn:
      return 0;
    case EventKind::kDrowsy:
    case EventKind::kNoDriver:
    case EventKind::kDegraded:
      return kAdvisory;
    case EventKind::kMicrosleep:
      return kWarning;
    case EventKind::kDistraction:
    case EventKind::kShortDistraction:
      return glances_.earned_moving(event.kind) ? kWarning : 0;
    case EventKind::kSleep:
      return kUrgent;
    case EventKind::kUnresponsive:
      return event.cause == Cause::kClosed || glances_.earned_moving(event.kind) ? kUrgent : 0;
  }
  return 0;
}

int AlertPolicy::update(double now, double step, const std::vector<Event>& active, bool moving,
                        std::optional<bool> attentive) {
  if (moving) last_moving_ = now;
  int called_for = 0;
  bool unresponsive = false;
  for (const Event& event : active) {
    const int level = level_of(event);
    called_for = std::max(called_for, level);
    if (event.kind != EventKind::kUnresponsive || !last_moving_) continue;
    // A vehicle may slow down because its driver has collapsed.
    const bool began_moving =
        event.cause == Cause::kAway ? glances_.began_moving() : *last_moving_ >= event.start;
    if (moving ? level == kUrgent : began_moving) unresponsive = true;
  }
  if (unresponsive) {
    emergency_ = true;
    called_for = kUrgent;
  }

  if (was_attentive_) attention_ += step;
  was_attentive_ = attentive == true;
  if (attentive == false || called_for > level_) attention_ = 0;
  level_ = std::max(level_, called_for);
  if (level_ == called_for) {
    attention_ = std::min(attention_, limits_.recovery_seconds);
  } else if (attentive == true && at_least(attention_, limits_.recovery_seconds)) {
    --level_;
    attention_ = limits_.recovery_seconds / 2;
    emergency_ = false;
  }

  if (moving || emergency_) return level_;
  if (!last_moving_ || at_least(now - *last_moving_, kStoppedSeconds)) level_ = 0;
  return 0;
}

}  // namespace edgert::dms
