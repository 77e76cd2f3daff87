#include "dms/closure.h"

#include <algorithm>
#include <cmath>

namespace edgert::dms {
namespace {

constexpr double kLongestBlinkSeconds = 0.4;

// Lids follow the gaze down. Between these angles, open eyes narrow to this share of their range.
constexpr double kLidsFollowFrom = 10;
constexpr double kLidsFollowTo = 35;
constexpr double kLoweredLidShare = 0.1;
// The irises tell of a look down once they are this low, and only through lids this far open.
constexpr double kLoweredIrisDegrees = 20;
constexpr double kIrisShowsAbove = 0.25;

// Lids pass between the two thresholds in a moment. Those that stay there are narrow, but open.
constexpr double kPassingSeconds = 0.15;
constexpr double kStayingSeconds = 0.5;

}  // namespace

ClosureRules::ClosureRules(const Thresholds& limits, const RoadAhead& road)
    : closure({{EventKind::kMicrosleep, limits.microsleep_seconds},
               {EventKind::kSleep, limits.sleep_seconds},
               {EventKind::kUnresponsive, limits.unresponsive_seconds, Cause::kClosed}},
              limits.max_gap_seconds, EventKind::kBlink),
      drowsy({{EventKind::kDrowsy, 0}}, limits.max_gap_seconds),
      limits_(limits),
      road_(road),
      levels_(limits) {}

void ClosureRules::restart(double time) {
  for (Tally* tally : {&seen_, &shut_, &shut_in_closure_}) tally->clear();
  began_ = time;
}

void ClosureRules::book(double from, double to) {
  if (was_seen_) seen_.add(from, to);
  if (was_shut_) shut_in_closure_.add(from, to);
  if (closure.start() && (was_shut_ || lasting()) &&
      at_least(to - *closure.start(), limits_.perclos_blink_seconds))
    shut_.take(shut_in_closure_);
}

bool ClosureRules::lasting() const { return at_least(closure.seconds(), kLongestBlinkSeconds); }

void ClosureRules::update(const Signals& signals, const std::optional<Direction>& head,
                          bool repeated, double step, Assessment& out) {
  const double now = signals.timestamp;
  if (!closure.start()) {
    shut_in_closure_.clear();
    ajar_ = 0;
    dozing_ = false;
  }
  const std::optional<double> ratio = measure(signals, out);
  const double share = ratio && !dozing_ ? lid_share(signals, *out.openness) : 1;
  if (ratio) out.openness = levels_.openness(*ratio, share);
  std::optional<bool> closed = judge(step, out);
  if (ratio && share == 1) levels_.learn(*ratio, out.eyes, step);

  // A sleeper's head takes the eyes out of sight as it drops.
  const bool dropped = head && head->pitch < -limits_.down_degrees;
  if (out.eyes == Eyes::kUnknown && dropped && (dozing_ || !closure.raised().empty()))
    closed = true;
  if (repeated && closed == true && closure.start()) {
    closure.wait(now);
  } else {
    closure.update(now, closed, out);
  }
  if (lasting() && !dropped) dozing_ = true;
  update_perclos(now, out);
}

// Sets the openness. Returns the eye ratio, if it rests on one.
std::optional<double> ClosureRules::measure(const Signals& signals, Assessment& out) const {
  using Value = std::optional<double>;
  const double yaw = signals.head_yaw.value_or(0);
  if (off_axis(yaw, signals.head_pitch.value_or(0)) > limits_.hidden_degrees) return std::nullopt;
  const auto of_seen_eyes = [&](const Value& left, const Value& right) -> Value {
    const bool has_left = left && signals.left_eye_contrast.value_or(1) >= limits_.covered_below;
    const bool has_right = right && signals.right_eye_contrast.value_or(1) >= limits_.covered_below;
    if (has_left && has_right) return *left / 2 + *right / 2;
    if (has_left || has_right) return has_left ? left : right;
    return std::nullopt;
  };
  if (signals.left_eye_open || signals.right_eye_open) {
    if (const Value open = of_seen_eyes(signals.left_eye_open, signals.right_eye_open))
      out.openness = std::clamp(*open, 0.0, 1.0);
    return std::nullopt;
  }
  Value ratio = of_seen_eyes(signals.left_eye_ratio, signals.right_eye_ratio);
  if (!ratio) return std::nullopt;
  // A turned eye looks narrower, and so more open, than it is.
  *ratio *= foreshortening(yaw);
  out.openness = levels_.openness(*ratio);
  return ratio;
}

// How far an awake driver's eyes are open at this gaze, as a share of their usual range.
double ClosureRules::lid_share(const Signals& signals, double openness) const {
  // Until these eyes have been seen open, narrow lids may as well be a sleeper's.
  if (!levels_.known()) return 1;
  double down = signals.head_pitch ? road_.head().pitch - *signals.head_pitch : 0;
  if (signals.iris_pitch && openness >= kIrisShowsAbove) {
    const double iris_down = road_.iris().pitch - *signals.iris_pitch;
    if (iris_down >= kLoweredIrisDegrees) down += iris_down;
  }
  const double along = (down - kLidsFollowFrom) / (kLidsFollowTo - kLidsFollowFrom);
  return along > 0 ? 1 - std::min(along, 1.0) * (1 - kLoweredLidShare) : 1;
}

// Sets the eyes. Returns whether the closure holds in this frame, if it can tell.
std::optional<bool> ClosureRules::judge(double step, Assessment& out) {
  if (!out.openness) return std::nullopt;
  const bool shut = *out.openness < limits_.close_below;
  const bool ajar = !shut && closure.start() && *out.openness < limits_.open_above;
  ajar_ = ajar ? ajar_ + step : std::max(ajar_ - (shut ? step : 0), 0.0);
  const bool closed = shut || (ajar && !at_least(ajar_, kStayingSeconds));
  out.eyes = closed ? Eyes::kClosed : Eyes::kOpen;
  if (closed && ajar && !at_least(kPassingSeconds, ajar_)) return std::nullopt;
  return closed;
}

void ClosureRules::update_perclos(double now, Assessment& out) {
  was_seen_ = out.openness.has_value();
  was_shut_ = out.eyes == Eyes::kClosed && *out.openness <= limits_.perclos_below;
  seen_.forget_before(now - limits_.perclos_window_seconds);
  shut_.forget_before(now - limits_.perclos_window_seconds);
  report_perclos(now, out);
  std::optional<bool> holds;
  if (out.perclos && at_least(seen_.seconds(), limits_.perclos_valid_seconds))
    holds = *out.perclos > limits_.drowsy_above * (drowsy.start() ? kReleaseShare : 1);
  drowsy.update(now, holds, out);
}

void ClosureRules::report_perclos(double now, Assessment& out) const {
  const double from = std::max(now - limits_.perclos_window_seconds, began_);
  const double valid = seen_.seconds();
  if (valid > 0) {
    out.perclos = std::min(shut_.seconds() / valid, 1.0);
    out.perclos_valid = std::min(valid / (now - from), 1.0);
  } else if (now == from && was_seen_) {
    out.perclos_valid = 1;
  }
}

}  // namespace edgert::dms
