#include "dms/road_ahead.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "dms/timers.h"

namespace edgert::dms {
namespace {

// A head is steady if it spends this share of the time this close to one pose.
constexpr double kSteadyShare = 0.7;
constexpr double kSteadyDegrees = 10;
// A pose this close to the zero supports it.
constexpr double kOnZeroDegrees = 15;
// The zero follows such poses with this time constant, up to this far from where it was learned.
constexpr double kFollowSeconds = 60;
constexpr double kFollowDegrees = 10;

// No camera is mounted so that the road lies beyond these.
constexpr double kWidestMount = 70;
constexpr double kLowestMount = -33;
constexpr double kHighestMount = 45;
// Irises further than this from the middle of their eyes are looking at something else.
// Seen from the side they can lie further, by this share of the head's angle.
constexpr double kWidestIris = 25;
constexpr double kIrisShareOfTurn = 0.3;

// Replacing the zero takes as long as it was supported, within these limits. Toward the camera's
// axis, which is the likelier place for the road, it takes half as long.
constexpr double kLeastHealSeconds = 30;
constexpr double kMostHealSeconds = 120;
// A zero with more support than this many times zero_seconds gives way to a pose further from the
// axis only if the driver keeps coming back to that. A collapsed driver never leaves it.
constexpr double kSettledZeros = 1.5;
constexpr int kLeastReturns = 3;
constexpr double kLookSeconds = 0.3;
// A head that is back this long on a zero that was replaced, and had more support, restores it.
constexpr double kRestoreSeconds = 2;

// The guess is made after this share of a distraction's time. It is not made for a head that was on
// the camera's axis for a moment in its first second, and has turned from there.
constexpr double kGuessShare = 2.0 / 3;
constexpr double kBeginningSeconds = 1;
constexpr double kMomentSeconds = 0.15;

bool could_be_road(const Direction& pose) {
  return std::abs(pose.yaw) <= kWidestMount && kLowestMount <= pose.pitch &&
         pose.pitch <= kHighestMount;
}

// Moves `zero` toward `seen`, but not more than `reach` from `home` in either angle.
void ease_toward(Direction& zero, const Direction& seen, double seconds, const Direction& home,
                 double reach) {
  const double share = std::min(seconds / kFollowSeconds, 1.0);
  for (const auto angle : {&Direction::yaw, &Direction::pitch}) {
    zero.*angle = std::clamp(zero.*angle + share * (seen.*angle - zero.*angle), home.*angle - reach,
                             home.*angle + reach);
  }
}

}  // namespace

void Directions::add(const Direction& direction, double seconds) {
  yaw_.add(direction.yaw, seconds);
  pitch_.add(direction.pitch, seconds);
}

void Directions::clear() {
  yaw_.clear();
  pitch_.clear();
}

bool Directions::steady() const {
  return yaw_.share_near_median(kSteadyDegrees) >= kSteadyShare &&
         pitch_.share_near_median(kSteadyDegrees) >= kSteadyShare;
}

RoadAhead::RoadAhead(const Thresholds& thresholds)
    : thresholds_(thresholds),
      set_(thresholds.zero_yaw || thresholds.zero_pitch),
      head_{thresholds.zero_yaw.value_or(0), thresholds.zero_pitch.value_or(0)} {}

void RoadAhead::suspend(const Signals& signals, double seconds) {
  if (!signals.head_yaw) return;
  pause_ = {{*signals.head_yaw, signals.head_pitch.value_or(0)},
            seconds + (pause_ ? pause_->seconds : 0)};
}

void RoadAhead::change_driver() {
  if (learned_) may_guess_ = false;
  former_.reset();
  learned_.reset();
  poses_.clear();
  irises_.clear();
  iris_ = {};
  iris_learned_ = false;
}

bool RoadAhead::learn(const Signals& signals, Eyes eyes, bool moving, double seconds) {
  const std::optional<Pause> pause = std::exchange(pause_, std::nullopt);
  if (!signals.head_yaw) return false;
  const Direction pose{*signals.head_yaw, signals.head_pitch.value_or(0)};
  if (pause && off_axis(pose - pause->pose) <= kSteadyDegrees) seconds += pause->seconds;
  if (seen_ < kBeginningSeconds && off_axis(pose) <= kOnZeroDegrees) began_on_axis_ += seconds;
  seen_ += seconds;
  if (!moving || eyes == Eyes::kClosed) return false;

  const Direction before = head_;
  const bool on_zero = off_axis(pose - head_) <= kOnZeroDegrees;
  // A zero that was set is the head's alone, and the irises' is still learned.
  if (on_zero && eyes == Eyes::kOpen && signals.iris_yaw)
    learn_iris({*signals.iris_yaw, signals.iris_pitch.value_or(0)}, seconds);
  if (set_) return false;
  if (!learned_) {
    learn_first(pose, seconds);
  } else if (!restores_former(pose, seconds)) {
    count_returns(pose, seconds);
    on_zero ? follow(pose, seconds) : heal(pose, seconds);
  }
  if (off_axis(head_ - before) <= kOnZeroDegrees) return false;
  irises_.clear();
  iris_ = {};
  iris_learned_ = false;
  return true;
}

void RoadAhead::learn_first(const Direction& pose, double seconds) {
  poses_.add(pose, seconds);
  guess(pose, seconds);
  if (!at_least(poses_.seconds(), thresholds_.zero_seconds)) return;
  if (poses_.steady() && could_be_road(poses_.median())) {
    adopt(poses_.median(), poses_.seconds());
  } else if (poses_.seconds() > 2 * thresholds_.zero_seconds) {
    poses_.clear();  // Or a restless start would outweigh what follows for minutes.
  }
}

// Without this, a camera off to one side would begin every drive with an alarm.
void RoadAhead::guess(const Direction& pose, double seconds) {
  if (guessed_) {
    support_ += off_axis(pose - head_) <= kOnZeroDegrees ? seconds : -seconds;
    if (support_ > 0) return;
    guessed_ = false;
    head_ = {};
  }
  if (!may_guess_ || !at_least(poses_.seconds(), kGuessShare * thresholds_.distraction_seconds))
    return;
  may_guess_ = false;
  const Direction usual = poses_.median();
  const bool turned = at_least(began_on_axis_, kMomentSeconds) && off_axis(usual) > kOnZeroDegrees;
  if (turned || !poses_.steady() || !could_be_road(usual)) return;
  guessed_ = true;
  head_ = usual;
  support_ = poses_.seconds();
}

void RoadAhead::follow(const Direction& pose, double seconds) {
  ease_toward(head_, pose, seconds, *learned_, kFollowDegrees);
  support_ += seconds;
  // A driver who keeps coming back to the zero has not left it.
  doubt_ = std::max(doubt_ - 2 * seconds, 0.0);
  if (doubt_ == 0) poses_.clear();
}

void RoadAhead::heal(const Direction& pose, double seconds) {
  if (!could_be_road(pose)) return;
  poses_.add(pose, seconds);
  doubt_ = std::min(doubt_ + seconds, poses_.seconds());
  if (!at_least(doubt_, thresholds_.zero_seconds)) return;
  const Direction rival = poses_.median();
  const double support = std::min(support_, kMostHealSeconds);
  const bool toward_axis = off_axis(rival) < off_axis(head_);
  // A zero this low is more likely to be a phone than the road.
  const bool looked_up = toward_axis && head_.pitch < -thresholds_.down_degrees;
  const double needed = looked_up     ? 0
                        : toward_axis ? support / 2
                                      : std::max(support, kLeastHealSeconds);
  if (!at_least(doubt_, needed)) return;
  if (poses_.steady()) {
    const bool settled = support_ > kSettledZeros * thresholds_.zero_seconds;
    if (settled && !toward_axis && returns_ < kLeastReturns) return;
    former_.reset();
    if (settled && !looked_up) former_ = Former{head_, std::min(support_, 2 * kMostHealSeconds), 0};
    adopt(rival, doubt_);
  } else if (poses_.seconds() > 2 * std::max(needed, thresholds_.zero_seconds)) {
    poses_.clear();
  }
}

void RoadAhead::count_returns(const Direction& pose, double seconds) {
  if (poses_.seconds() == 0) {
    returns_ = 0;
    off_rival_ = 0;
  } else if (off_axis(pose - poses_.median()) > kOnZeroDegrees) {
    off_rival_ += seconds;
  } else if (at_least(std::exchange(off_rival_, 0), kLookSeconds)) {
    ++returns_;
  }
}

bool RoadAhead::restores_former(const Direction& pose, double seconds) {
  if (!former_ || former_->support <= support_) return false;
  former_->back = off_axis(pose - former_->zero) <= kOnZeroDegrees ? former_->back + seconds : 0;
  if (!at_least(former_->back, kRestoreSeconds)) return false;
  adopt(former_->zero, former_->support);
  former_.reset();
  return true;
}

void RoadAhead::adopt(const Direction& pose, double seconds) {
  learned_ = head_ = pose;
  support_ = seconds;
  doubt_ = 0;
  guessed_ = false;
  poses_.clear();
}

void RoadAhead::learn_iris(const Direction& iris, double seconds) {
  const double widest = kWidestIris + kIrisShareOfTurn * off_axis(head_);
  if (iris_learned_) {
    if (off_axis(iris - iris_) <= kOnZeroDegrees) ease_toward(iris_, iris, seconds, {}, widest);
    return;
  }
  if (off_axis(iris) > widest) return;
  irises_.add(iris, seconds);
  iris_learned_ = at_least(irises_.seconds(), thresholds_.zero_seconds);
  // From the side, the middle of the eye is too poor a default to wait with.
  const bool from_side = off_axis(head_) > kOnZeroDegrees;
  if (iris_learned_ || (from_side && at_least(irises_.seconds(), kMomentSeconds)))
    iris_ = irises_.median();
}

}  // namespace edgert::dms
