#include "dms/glances.h"

#include <algorithm>

namespace edgert::dms {
namespace {

// This long on the road ends a short distraction, and by default clears the total.
constexpr double kAttentiveSeconds = 2;
// Irises seem to wander by less than this, so only beyond it do they tell of a look of their own.
constexpr double kTurnedIrisDegrees = 20;

}  // namespace

bool off_road(const Direction& direction, const Thresholds& limits, double share) {
  return off_axis(direction) > limits.away_degrees * share ||
         direction.pitch < -limits.down_degrees * share;
}

GlanceRules::GlanceRules(const Thresholds& limits, const RoadAhead& road)
    : glance({{EventKind::kDistraction, limits.distraction_seconds},
              {EventKind::kUnresponsive, limits.unresponsive_seconds, Cause::kAway}},
             limits.max_gap_seconds),
      glances({{EventKind::kShortDistraction, 0}}, limits.max_gap_seconds),
      limits_(limits),
      road_(road) {}

void GlanceRules::restart(double time) {
  away_.clear();
  away_moving_.clear();
  added_up_moving_ = false;
  last_away_ = time;
}

void GlanceRules::book(double from, double to, bool moving) {
  if (!glance.start() || glance.start() == from) began_moving_ = moving;
  if (glance.start() && !moving) parked_ += to - from;
  if (!was_away_) return;
  away_.add(from, to);
  if (moving) away_moving_.add(from, to);
}

void GlanceRules::update(const Signals& signals, const std::optional<Direction>& head,
                         bool searching, Assessment& out) {
  const double now = signals.timestamp;
  out.roll = signals.head_roll;
  if (signals.head_pitch) out.pitch = *signals.head_pitch - road_.head().pitch;
  if (signals.head_yaw) out.yaw = *signals.head_yaw - road_.head().yaw;
  if (out.eyes == Eyes::kOpen) {
    if (out.yaw && signals.iris_yaw) out.gaze_yaw = *out.yaw + *signals.iris_yaw - road_.iris().yaw;
    if (out.pitch && signals.iris_pitch)
      out.gaze_pitch = *out.pitch + *signals.iris_pitch - road_.iris().pitch;
  }
  if (head) out.away = looks_away(*head, out);
  // Only a face that is seen can be said to watch the road.
  if (!signals.face && out.away == false) out.away.reset();
  if (!glance.start()) parked_ = 0;
  if (searching && !out.away) {
    glance.wait(now);
  } else {
    glance.update(now, out.away, out);
  }
  add_up(now, out);
}

std::optional<bool> GlanceRules::looks_away(const Direction& head, const Assessment& out) {
  const double share = glance.confirmed() ? kReleaseShare : 1;
  const bool head_away = off_road(head, limits_, share);
  // A blink hides a glance that only the eyes make, and does not end it.
  if (!head_away && out.eyes != Eyes::kOpen && eyes_only_ && glance.start()) return std::nullopt;
  const Direction gaze{out.gaze_yaw.value_or(head.yaw), out.gaze_pitch.value_or(head.pitch)};
  eyes_only_ = !head_away && off_axis(gaze - head) > kTurnedIrisDegrees * share &&
               off_road(gaze, limits_, share);
  return head_away || eyes_only_;
}

void GlanceRules::add_up(double now, Assessment& out) {
  // It was lost from sight, and would be raised once more.
  if (was_distracted_ && !glances.start()) restart(now);
  if ((was_away_ || out.away == true) && glance.confirmed()) last_away_ = now;
  was_away_ = out.away == true;
  for (Tally* tally : {&away_, &away_moving_})
    tally->forget_before(now - limits_.short_distraction_window_seconds);

  double reset = limits_.short_distraction_reset_seconds.value_or(kAttentiveSeconds);
  if (glances.start()) reset = std::min(reset, kAttentiveSeconds);
  if (out.away == false && at_least(now - last_away_, reset)) restart(last_away_);

  const auto adds_up = [&](const Tally& tally) {
    return at_least(tally.seconds(), limits_.short_distraction_seconds);
  };
  const bool distracted = away_.earliest() && (glances.start() || adds_up(away_));
  if (distracted && adds_up(away_moving_)) added_up_moving_ = true;
  if (!out.away) {
    glances.update(now, std::nullopt, out);
  } else if (distracted) {
    // This warning is given the same time to work as that of a long glance.
    const double grace = limits_.unresponsive_seconds - limits_.distraction_seconds;
    if (!glances.start() && glance.start() && grace > 0) glance.set_deadline(now + grace);
    glances.update(now, true, out, away_.earliest());
  } else {
    glances.stop(now, out);
  }
  was_distracted_ = glances.start().has_value();
}

bool GlanceRules::earned_moving(EventKind kind) const {
  if (kind == EventKind::kShortDistraction) return added_up_moving_;
  const double needed =
      kind == EventKind::kDistraction ? limits_.distraction_seconds : limits_.unresponsive_seconds;
  return parked_ == 0 || at_least(glance.seconds() - parked_, needed);
}

}  // namespace edgert::dms
