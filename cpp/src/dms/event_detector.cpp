#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>

#include "dms/angles.h"
#include "dms/calibration.h"
#include "dms/rate_check.h"
#include "dms/signals.h"
#include "dms/timers.h"
#include "edgert/dms/events.h"
#include "edgert/error.h"

namespace edgert::dms {
namespace {

using Value = std::optional<double>;

// What has begun lasts until its signal is back under this share of the threshold.
constexpr double kReleaseShare = 0.8;
// A short distraction ends after this long on the road.
constexpr double kAttentiveSeconds = 2;
// Nearer the camera's axis than this, the cosine is a fair measure of foreshortening.
constexpr double kMostForeshortening = 50;

bool below(const Value& signal, double threshold) { return signal && *signal < threshold; }

bool above(double value, double threshold, const Episode& episode) {
  return value > (episode.start() ? threshold * kReleaseShare : threshold);
}

}  // namespace

class EventDetector::Impl {
 public:
  explicit Impl(const Thresholds& given) : limits(given) { limits.validate(); }

  Assessment update(const Signals& signals) {
    rate_.check(signals.timestamp);
    Assessment out;
    end_silence(signals.timestamp, out);
    advance_to(signals.timestamp, out);
    const bool frozen = watch_picture(signals, out);
    // A frozen picture shows the past.
    static const Signals nothing{};
    const Signals& seen = frozen ? nothing : signals;
    watch_eyes(seen, out);
    watch_perclos(out);
    yawn_.update(now_, yawning(seen), out);
    if (frozen) {
      road_.suspend(signals, step_);
    } else if (out.eyes != Eyes::kClosed) {
      road_.learn(signals, out.eyes == Eyes::kOpen, step_);
    }
    watch_attention(seen, out);
    list_active(out);
    return out;
  }

  // The clock stays at the latest frame, since frames that were only held up still bear their
  // times.
  Assessment update_silence(double time) {
    Assessment out;
    out.silent = true;
    const bool follows_frame = began_ && time >= now_;
    expire(time, out);
    if (!silence_ && (!follows_frame || at_least(time - now_, silence_limit()))) {
      silence_ = {EventKind::kDegraded, follows_frame ? now_ : time, time, {}, Cause::kSilent};
      out.events.push_back(*silence_);
    }
    silent_until_ = time;
    list_active(out);
    return out;
  }

  double silence_limit() const {
    const double slow_step = step_ > 0 ? 2 * step_ : limits.max_gap_seconds;
    return std::max(limits.degraded_seconds, std::min(slow_step, limits.max_gap_seconds));
  }

  const Thresholds limits;

 private:
  std::array<Episode*, 7> episodes() {
    return {&closure_, &yawn_, &glance_, &glances_, &drowsy_, &absence_, &fault_};
  }

  void list_active(Assessment& out) {
    for (const Episode* episode : episodes())
      out.active.insert(out.active.end(), episode->raised().begin(), episode->raised().end());
    if (silence_) out.active.push_back(*silence_);
  }

  void end_silence(double time, Assessment& out) {
    if (!silence_) return;
    // Before the first frame, the frames' clock was not known.
    silence_->end = began_ ? std::max(time, silent_until_) : silent_until_;
    out.ended.push_back(*silence_);
    silence_.reset();
  }

  // Books the time since the frame before to what that frame showed.
  void advance_to(double time, Assessment& out) {
    if (!began_ || time < now_) {
      for (Episode* episode : episodes()) episode->abandon(out);
      for (Tally* tally : {&seen_, &shut_, &shut_in_closure_, &away_}) tally->clear();
      began_ = now_ = last_away_ = time;
    }
    step_ = at_least(limits.max_gap_seconds, time - now_) ? time - now_ : 0;
    if (step_ > 0) {
      if (was_seen_) seen_.add(now_, time);
      if (was_shut_) shut_in_closure_.add(now_, time);
      if (was_away_) away_.add(now_, time);
    }
    if (closure_.start() &&
        at_least(now_ + step_ - *closure_.start(), limits.perclos_blink_seconds))
      shut_.take(shut_in_closure_);
    now_ = time;
    expire(time, out);
  }

  void expire(double time, Assessment& out) {
    const bool was_distracted = glances_.start().has_value();
    for (Episode* episode : episodes()) episode->expire(time, out);
    if (was_distracted && !glances_.start()) away_.clear();  // Or it would be raised once more.
  }

  bool covered(const Value& contrast) const { return below(contrast, limits.covered_below); }

  std::optional<Cause> fault(const Signals& signals) const {
    const Value& left = signals.left_eye_contrast;
    const Value& right = signals.right_eye_contrast;
    const bool eyes_covered = (left || right) && covered(std::max(left, right));
    if (!signals.face || eyes_covered) {
      if (below(signals.brightness, limits.dark_below)) return Cause::kDark;
      if (eyes_covered || below(signals.contrast, limits.blocked_below)) return Cause::kBlocked;
    }
    if (below(signals.change, limits.frozen_below)) return Cause::kFrozen;
    return std::nullopt;
  }

  // Returns whether the picture is known to be frozen.
  bool watch_picture(const Signals& signals, Assessment& out) {
    const std::optional<Cause> cause = fault(signals);
    const bool degraded = !fault_.raised().empty();
    if (cause) fault_.set_cause(*cause);
    // Once raised, it takes more than a moment's good picture, such as a key frame, to end it.
    std::optional<bool> faulty = cause.has_value();
    if (degraded && !cause) faulty.reset();
    fault_.update(now_, faulty, out);

    // A bad picture cannot tell whether the seat is empty. A still one of an empty seat can.
    std::optional<bool> absent = !signals.face;
    if (!signals.face && cause && cause != Cause::kFrozen) absent.reset();
    absence_.update(now_, absent, out);
    return cause == Cause::kFrozen && !fault_.raised().empty();
  }

  void watch_eyes(const Signals& signals, Assessment& out) {
    const double yaw = signals.head_yaw.value_or(0);
    const bool facing = off_axis(yaw, signals.head_pitch.value_or(0)) <= limits.hidden_degrees;
    const auto of_seen_eyes = [&](const Value& left, const Value& right) -> Value {
      const bool has_left = facing && left && !covered(signals.left_eye_contrast);
      const bool has_right = facing && right && !covered(signals.right_eye_contrast);
      if (has_left && has_right) return *left / 2 + *right / 2;
      if (has_left || has_right) return has_left ? left : right;
      return std::nullopt;
    };
    Value ratio;
    if (signals.left_eye_open || signals.right_eye_open) {
      out.openness = of_seen_eyes(signals.left_eye_open, signals.right_eye_open);
      if (out.openness) out.openness = std::clamp(*out.openness, 0.0, 1.0);
    } else {
      ratio = of_seen_eyes(signals.left_eye_ratio, signals.right_eye_ratio);
    }
    if (ratio) {
      // A turned eye looks narrower, and so more open, than it is.
      *ratio *= std::cos(std::min(std::abs(yaw), kMostForeshortening) / kDegreesPerRadian);
      out.openness = levels_.openness(*ratio);
    }
    std::optional<bool> closed;
    if (out.openness) {
      closed = *out.openness < (closure_.start() ? limits.open_above : limits.close_below);
      out.eyes = *closed ? Eyes::kClosed : Eyes::kOpen;
    }
    if (ratio) levels_.learn(*ratio, out.eyes, step_);
    if (!closure_.start()) shut_in_closure_.clear();
    closure_.update(now_, closed, out);
  }

  void watch_perclos(Assessment& out) {
    was_seen_ = out.openness.has_value();
    was_shut_ = out.eyes == Eyes::kClosed && *out.openness <= limits.perclos_below;
    const double from = std::max(now_ - limits.perclos_window_seconds, *began_);
    seen_.forget_before(from);
    shut_.forget_before(from);
    const double valid = seen_.seconds();
    if (valid > 0) {
      out.perclos = std::min(shut_.seconds() / valid, 1.0);
      out.perclos_valid = std::min(valid / (now_ - from), 1.0);
    } else if (now_ == from && was_seen_) {
      out.perclos_valid = 1;
    }
    std::optional<bool> drowsy;
    if (out.perclos && at_least(valid, limits.perclos_valid_seconds))
      drowsy = above(*out.perclos, limits.drowsy_above, drowsy_);
    drowsy_.update(now_, drowsy, out);
  }

  std::optional<bool> yawning(const Signals& signals) const {
    if (!signals.mouth_ratio) return std::nullopt;
    return above(*signals.mouth_ratio, limits.yawn_above, yawn_);
  }

  void watch_attention(const Signals& signals, Assessment& out) {
    const RoadAhead::Zero& zero = road_.zero();
    out.roll = signals.head_roll;
    if (signals.head_pitch) out.pitch = *signals.head_pitch - zero.pitch;
    if (signals.head_yaw) out.yaw = *signals.head_yaw - zero.yaw;
    if (out.eyes == Eyes::kOpen) {
      if (out.yaw && signals.iris_yaw) out.gaze_yaw = *out.yaw + *signals.iris_yaw - zero.iris_yaw;
      if (out.pitch && signals.iris_pitch)
        out.gaze_pitch = *out.pitch + *signals.iris_pitch - zero.iris_pitch;
    }
    if (out.yaw && road_.known()) out.away = looks_away(out);
    glance_.update(now_, out.away, out);
    watch_glances(out);
  }

  std::optional<bool> looks_away(const Assessment& out) {
    const auto beyond = [&](double yaw, const Value& pitch) {
      return above(off_axis(yaw, pitch.value_or(0)), limits.away_degrees, glance_);
    };
    const bool head_away = beyond(*out.yaw, out.pitch);
    // A blink hides a glance that only the eyes make, and does not end it.
    if (!head_away && !out.gaze_yaw && eyes_only_ && glance_.start()) return std::nullopt;
    eyes_only_ = !head_away && out.gaze_yaw && beyond(*out.gaze_yaw, out.gaze_pitch);
    return head_away || eyes_only_;
  }

  void watch_glances(Assessment& out) {
    if (was_away_ || out.away == true) last_away_ = now_;
    was_away_ = out.away == true;
    away_.forget_before(now_ - limits.short_distraction_window_seconds);
    const auto attentive_for = [&](double seconds) {
      return out.away == false && at_least(now_ - last_away_, seconds);
    };
    const Value& reset = limits.short_distraction_reset_seconds;
    const bool forgiven =
        (reset && attentive_for(*reset)) || (glances_.start() && attentive_for(kAttentiveSeconds));
    if (forgiven) away_.clear();
    std::optional<bool> distracted;
    if (out.away) {
      distracted =
          away_.earliest() &&
          (glances_.start() || at_least(away_.seconds(), limits.short_distraction_seconds));
    }
    glances_.update(now_, distracted, out, away_.earliest());
  }

  RateCheck rate_{limits.max_gap_seconds};
  EyeLevels levels_{limits};
  RoadAhead road_{limits};

  Episode closure_{{{EventKind::kMicrosleep, limits.microsleep_seconds},
                    {EventKind::kSleep, limits.sleep_seconds},
                    {EventKind::kUnresponsive, limits.unresponsive_seconds, Cause::kClosed}},
                   limits.max_gap_seconds,
                   EventKind::kBlink};
  Episode yawn_{{{EventKind::kYawn, limits.yawn_seconds}}, limits.max_gap_seconds};
  Episode glance_{{{EventKind::kDistraction, limits.distraction_seconds},
                   {EventKind::kUnresponsive, limits.unresponsive_seconds, Cause::kAway}},
                  limits.max_gap_seconds};
  Episode glances_{{{EventKind::kShortDistraction, 0}}, limits.max_gap_seconds};
  Episode drowsy_{{{EventKind::kDrowsy, 0}}, limits.max_gap_seconds};
  Episode absence_{{{EventKind::kNoDriver, limits.no_driver_seconds}}, limits.max_gap_seconds};
  Episode fault_{{{EventKind::kDegraded, limits.degraded_seconds}}, limits.max_gap_seconds};
  std::optional<Event> silence_;  // Once raised.
  double silent_until_ = 0;

  Tally seen_;
  Tally shut_;
  Tally shut_in_closure_;  // Joins shut_ once the closure is too long for a blink.
  Tally away_;

  Value began_;  // When the clock last started.
  double now_ = 0;
  double step_ = 0;  // Since the frame before, or 0 across a gap.
  double last_away_ = 0;
  bool was_seen_ = false;
  bool was_shut_ = false;
  bool was_away_ = false;
  bool eyes_only_ = false;
};

EventDetector::EventDetector(const Thresholds& thresholds)
    : impl_(std::make_unique<Impl>(thresholds)) {}
EventDetector::EventDetector(EventDetector&& other) noexcept = default;
EventDetector& EventDetector::operator=(EventDetector&& other) noexcept = default;
EventDetector::~EventDetector() = default;

const Thresholds& EventDetector::thresholds() const { return impl_->limits; }

Assessment EventDetector::update(const Signals& signals) {
  if (!std::isfinite(signals.timestamp))
    throw InvalidInput("the timestamp of the signals is not a finite number");
  return impl_->update(cleaned(signals));
}

Assessment EventDetector::update_silence(double timestamp) {
  if (!std::isfinite(timestamp))
    throw InvalidInput("the timestamp of the silence is not a finite number");
  return impl_->update_silence(timestamp);
}

double EventDetector::silence_limit() const { return impl_->silence_limit(); }

void EventDetector::reset() { impl_ = std::make_unique<Impl>(impl_->limits); }

}  // namespace edgert::dms
