#include "dms/calibration.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "dms/angles.h"
#include "dms/timers.h"

namespace edgert::dms {
namespace {

constexpr double kLeastSeconds = 1;  // Of evidence, before it replaces a usual level.
constexpr double kLowestOpenLevel = 0.18;
// Closed levels, as shares of the open one. Lids that only droop must not raise the closed level.
constexpr double kUsualClosedShare = 0.07 / kUsualOpenLevel;
constexpr double kHighestClosedShare = 0.4;

// The zero is taken once the head has spent this share of the time this close to one pose.
constexpr double kSteadyShare = 0.7;
constexpr double kSteadyDegrees = 10;

Histogram of_ratios() { return {0, 1, 0.002}; }
Histogram of_angles() { return {-90, 90, 0.25}; }

}  // namespace

Histogram::Histogram(double lowest, double highest, double step)
    : lowest_(lowest), step_(step), bins_(std::lround((highest - lowest) / step) + 1) {}

void Histogram::add(double value, double seconds) {
  const auto last = static_cast<double>(bins_.size() - 1);
  bins_[std::lround(std::clamp((value - lowest_) / step_, 0.0, last))] += seconds;
  seconds_ += seconds;
}

double Histogram::median() const {
  double below = 0;
  std::size_t bin = 0;
  for (; bin + 1 < bins_.size(); ++bin) {
    below += bins_[bin];
    if (below >= seconds_ / 2) break;
  }
  return value_of(bin);
}

double Histogram::share_near_median(double distance) const {
  const double centre = median();
  double near = 0;
  for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
    if (std::abs(value_of(bin) - centre) <= distance) near += bins_[bin];
  }
  return near / seconds_;
}

EyeLevels::EyeLevels(const Thresholds& thresholds)
    : thresholds_(thresholds), open_(of_ratios()), closed_(of_ratios()) {}

double EyeLevels::open_level() const {
  if (thresholds_.open_level) return *thresholds_.open_level;
  if (!at_least(open_.seconds(), kLeastSeconds)) return kUsualOpenLevel;
  return std::max({open_.median(), kLowestOpenLevel, thresholds_.closed_level.value_or(0) * 1.1});
}

double EyeLevels::closed_level(double open) const {
  if (thresholds_.closed_level) return *thresholds_.closed_level;
  if (!at_least(closed_.seconds(), kLeastSeconds)) return open * kUsualClosedShare;
  return std::min(closed_.median(), open * kHighestClosedShare);
}

double EyeLevels::openness(double ratio) const {
  const double open = open_level();
  const double closed = closed_level(open);
  return std::clamp((ratio - closed) / (open - closed), 0.0, 1.0);
}

void EyeLevels::learn(double ratio, Eyes judged, double seconds) {
  if (judged == Eyes::kClosed && ratio > open_level() * kHighestClosedShare) return;
  Histogram& level = judged == Eyes::kOpen ? open_ : closed_;
  if (level.seconds() < thresholds_.level_seconds) level.add(ratio, seconds);
}

RoadAhead::RoadAhead(const Thresholds& thresholds)
    : thresholds_(thresholds),
      set_(thresholds.zero_yaw || thresholds.zero_pitch),
      zero_{thresholds.zero_yaw.value_or(0), thresholds.zero_pitch.value_or(0)},
      yaw_(of_angles()),
      pitch_(of_angles()),
      iris_yaw_(of_angles()),
      iris_pitch_(of_angles()) {}

void RoadAhead::suspend(const Signals& signals, double seconds) {
  if (!signals.head_yaw) return;
  freeze_ = {*signals.head_yaw, signals.head_pitch.value_or(0),
             seconds + (freeze_ ? freeze_->seconds : 0)};
}

void RoadAhead::learn(const Signals& signals, bool eyes_open, double seconds) {
  const std::optional<Freeze> freeze = std::exchange(freeze_, std::nullopt);
  if (learned_ || !signals.head_yaw) return;
  const double pitch = signals.head_pitch.value_or(0);
  if (freeze && off_axis(*signals.head_yaw - freeze->yaw, pitch - freeze->pitch) <= kSteadyDegrees)
    seconds += freeze->seconds;
  // A zero that was set is the head's alone. The irises' is still learned, while the head is on it.
  if (set_ && off_axis(*signals.head_yaw - zero_.yaw, pitch - zero_.pitch) > 2 * kSteadyDegrees)
    return;
  yaw_.add(*signals.head_yaw, seconds);
  pitch_.add(pitch, seconds);
  if (eyes_open && signals.iris_yaw) {
    iris_yaw_.add(*signals.iris_yaw, seconds);
    iris_pitch_.add(signals.iris_pitch.value_or(0), seconds);
  }
  learned_ = at_least(yaw_.seconds(), thresholds_.zero_seconds) &&
             yaw_.share_near_median(kSteadyDegrees) >= kSteadyShare &&
             pitch_.share_near_median(kSteadyDegrees) >= kSteadyShare;
  if (!learned_) return;
  if (!set_) zero_ = {yaw_.median(), pitch_.median()};
  if (at_least(iris_yaw_.seconds(), kLeastSeconds)) {
    zero_.iris_yaw = iris_yaw_.median();
    zero_.iris_pitch = iris_pitch_.median();
  }
}

}  // namespace edgert::dms
