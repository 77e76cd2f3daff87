#include <algorithm>
#include <array>
#include <cmath>

#include "dms/alert.h"
#include "dms/closure.h"
#include "dms/glances.h"
#include "dms/lost_head.h"
#include "dms/rate_check.h"
#include "dms/road_ahead.h"
#include "dms/signals.h"
#include "dms/timers.h"
#include "edgert/dms/events.h"
#include "edgert/error.h"

namespace edgert::dms {
namespace {

// Eyes that have been seen for this long without a break are no longer hidden.
constexpr double kEyesBackSeconds = 2;
// Time enough to change drivers, even if the seat was never seen to be empty.
constexpr double kChangeoverSeconds = 30;

bool below(const std::optional<double>& signal, double threshold) {
  return signal && *signal < threshold;
}

}  // namespace

class EventDetector::Impl {
 public:
  explicit Impl(const Thresholds& given) : limits(given) { limits.validate(); }

  Assessment update(const Signals& signals) {
    const double time = signals.timestamp;
    rate_.check(time);
    Assessment out;
    end_silence(time, out);
    // A strobe's dark frame is passed over, as if the camera had not sent it.
    if (signals.unlit.value_or(0) == 0) {
      last_lit_ = time;
    } else if (last_lit_ == now_ && time >= now_ && at_least(limits.max_gap_seconds, time - now_)) {
      speed_.update(signals);
      eyes_.report_perclos(now_, out);
      conclude(time, 0, was_attentive_, out);
      return out;
    }
    advance_to(time, out);
    speed_.update(signals);
    watch(signals, out);
    return out;
  }

  // The clock stays at the latest frame, since frames that were only held up still bear their
  // times.
  Assessment update_silence(const Signals& signals) {
    const double time = signals.timestamp;
    Assessment out;
    out.silent = true;
    const bool follows_frame = began_ && time >= now_;
    for (Episode* episode : episodes()) episode->expire(time, out);
    if (!silence_ && (!follows_frame || at_least(time - now_, silence_limit()))) {
      silence_ = {EventKind::kDegraded, follows_frame ? now_ : time, time, {}, Cause::kSilent};
      out.events.push_back(*silence_);
    }
    silent_until_ = time;
    speed_.update(signals);
    conclude(time, 0, std::nullopt, out);
    return out;
  }

  double silence_limit() const {
    const double slow_step = step_ > 0 ? 2 * step_ : limits.max_gap_seconds;
    return std::max(limits.degraded_seconds, std::min(slow_step, limits.max_gap_seconds));
  }

  const Thresholds limits;

 private:
  std::array<Episode*, 8> episodes() {
    return {&eyes_.closure, &yawn_,    &looks_.glance, &looks_.glances,
            &eyes_.drowsy,  &absence_, &fault_,        &hidden_};
  }

  bool moving() const { return speed_.moving().value_or(true); }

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
      eyes_.restart(time);
      looks_.restart(time);
      lost_.forget();
      alert_.restart();
      hidden_seconds_ = 0;
      began_ = true;
      now_ = last_present_ = last_hidden_ = time;
    }
    step_ = at_least(limits.max_gap_seconds, time - now_) ? time - now_ : 0;
    if (step_ > 0) {
      eyes_.book(now_, time);
      looks_.book(now_, time, moving());
    } else if (time > now_) {
      lost_.forget();
    }
    now_ = time;
    for (Episode* episode : episodes()) episode->expire(time, out);
  }

  void watch(const Signals& signals, Assessment& out) {
    const std::optional<Cause> cause = fault(signals);
    watch_picture(cause, out);
    // A bad picture cannot tell whether the seat is empty. A still one of an empty seat can.
    const bool blind = !signals.face && cause && cause != Cause::kFrozen;
    Whereabouts driver;
    if (!blind) driver = lost_.locate(signals, speed_.moving());
    watch_seat(blind ? std::nullopt : std::optional(driver.present), out);

    // A frozen picture shows the past.
    const bool repeated = cause == Cause::kFrozen;
    Signals seen = signals;
    if (repeated && !fault_.raised().empty()) {
      seen = {};
      seen.timestamp = now_;
      driver.head.reset();
    }
    eyes_.update(seen, driver.head, repeated, step_, out);
    yawn_.update(now_, yawning(seen), out);
    if (repeated) {
      road_.suspend(signals, step_);
    } else if (road_.learn(signals, out.eyes, moving(), step_)) {
      looks_.restart(now_);
      driver = lost_.locate(signals, speed_.moving());
    }
    const bool explained = !absence_.raised().empty() || !fault_.raised().empty();
    looks_.update(seen, driver.head, !seen.face && !explained, out);
    watch_hidden_eyes(explained || (!seen.face && !looks_.glance.raised().empty()), out);
    was_attentive_ = attentive(seen, out);
    conclude(now_, step_, was_attentive_, out);
  }

  std::optional<Cause> fault(const Signals& signals) const {
    const std::optional<double> clearer =
        std::max(signals.left_eye_contrast, signals.right_eye_contrast);
    const bool eyes_covered = below(clearer, limits.covered_below);
    if (!signals.face || eyes_covered) {
      if (below(signals.brightness, limits.dark_below)) return Cause::kDark;
      if (eyes_covered || below(signals.contrast, limits.blocked_below)) return Cause::kBlocked;
    }
    if (below(signals.change, limits.frozen_below)) return Cause::kFrozen;
    return std::nullopt;
  }

  void watch_picture(const std::optional<Cause>& cause, Assessment& out) {
    if (cause) {
      fault_.set_cause(*cause);
      fault_.update(now_, true, out);
    } else if (!fault_.raised().empty()) {
      // It takes more than a moment's good picture, such as a key frame, to end it.
      fault_.update(now_, std::nullopt, out);
    } else if (last_cause_ == Cause::kFrozen) {
      // One new picture is no odd frame: a slow camera's video repeats each of them.
      fault_.stop(now_, out);
    } else {
      fault_.update(now_, false, out);
    }
    last_cause_ = cause;
  }

  void watch_seat(std::optional<bool> present, Assessment& out) {
    const bool was_empty = !absence_.raised().empty();
    absence_.update(now_, present ? std::optional(!*present) : std::nullopt, out);
    if (present != true) {
      vacated_ = vacated_ || was_empty;
      return;
    }
    if (vacated_ || was_empty || now_ - last_present_ > kChangeoverSeconds) {
      eyes_.change_driver();
      road_.change_driver();
    }
    vacated_ = false;
    last_present_ = now_;
  }

  // Eyes that are seen now and then are still too little to judge by. Nothing is raised if another
  // event has `explained` why they are hidden.
  void watch_hidden_eyes(bool explained, Assessment& out) {
    const bool hidden = out.eyes == Eyes::kUnknown;
    if (hidden) last_hidden_ = now_;
    if (explained || at_least(now_ - last_hidden_, kEyesBackSeconds)) {
      hidden_seconds_ = 0;
      hidden_.stop(now_, out);
    } else if (hidden) {
      if (hidden_seconds_ == 0) hidden_since_ = now_;
      hidden_seconds_ += step_;
      if (hidden_.start() || at_least(hidden_seconds_, limits.hidden_seconds))
        hidden_.update(now_, true, out, hidden_since_);
    } else {
      hidden_seconds_ = std::max(hidden_seconds_ - step_ / 4, 0.0);
      hidden_.wait(now_);
    }
  }

  std::optional<bool> yawning(const Signals& signals) const {
    if (!signals.mouth_ratio) return std::nullopt;
    return *signals.mouth_ratio > limits.yawn_above * (yawn_.confirmed() ? kReleaseShare : 1);
  }

  // A blink or an odd frame only pauses the driver's recovery.
  std::optional<bool> attentive(const Signals& signals, const Assessment& out) const {
    if (out.away == true && looks_.glance.confirmed()) return false;
    if (out.eyes != Eyes::kOpen && eyes_.lasting()) return false;
    if (!signals.face || out.away == true || out.eyes == Eyes::kClosed) return std::nullopt;
    return true;
  }

  void conclude(double time, double step, std::optional<bool> attentive, Assessment& out) {
    for (const Episode* episode : episodes())
      out.active.insert(out.active.end(), episode->raised().begin(), episode->raised().end());
    if (silence_) out.active.push_back(*silence_);
    out.speed_kmh = speed_.kmh();
    out.alert = alert_.update(time, step, out.active, moving(), attentive);
  }

  RateCheck rate_{limits.max_gap_seconds};
  Speedometer speed_{limits};
  RoadAhead road_{limits};
  LostHead lost_{limits, road_};
  ClosureRules eyes_{limits, road_};
  GlanceRules looks_{limits, road_};
  AlertPolicy alert_{limits, looks_};

  Episode yawn_{{{EventKind::kYawn, limits.yawn_seconds}}, limits.max_gap_seconds};
  Episode absence_{{{EventKind::kNoDriver, limits.no_driver_seconds}}, limits.max_gap_seconds};
  Episode fault_{{{EventKind::kDegraded, limits.degraded_seconds}}, limits.max_gap_seconds};
  Episode hidden_{{{EventKind::kDegraded, 0, Cause::kHidden}}, limits.max_gap_seconds};
  std::optional<Cause> last_cause_;
  std::optional<Event> silence_;  // Once raised.
  double silent_until_ = 0;

  bool began_ = false;
  double now_ = 0;
  std::optional<double> last_lit_;
  double step_ = 0;  // Since the frame before, or 0 across a gap.
  double last_present_ = 0;
  bool vacated_ = false;  // The seat has been empty since then.
  std::optional<bool> was_attentive_;
  double last_hidden_ = 0;
  double hidden_since_ = 0;
  double hidden_seconds_ = 0;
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
  Signals signals;
  signals.timestamp = timestamp;
  return update_silence(signals);
}

Assessment EventDetector::update_silence(const Signals& signals) {
  if (!std::isfinite(signals.timestamp))
    throw InvalidInput("the timestamp of the silence is not a finite number");
  return impl_->update_silence(cleaned(signals));
}

double EventDetector::silence_limit() const { return impl_->silence_limit(); }

void EventDetector::reset() { impl_ = std::make_unique<Impl>(impl_->limits); }

}  // namespace edgert::dms
