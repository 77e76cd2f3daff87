#include "dms/calibration.h"

#include <algorithm>
#include <cmath>

#include "dms/timers.h"

namespace edgert::dms {
namespace {

constexpr double kLeastSeconds = 1;  // Of evidence, before it replaces a usual level.
constexpr double kLowestOpenLevel = 0.18;
// Closed levels, as shares of the open one. Lids that only droop must not raise the closed level.
constexpr double kUsualClosedShare = 0.07 / kUsualOpenLevel;
constexpr double kHighestClosedShare = 0.4;

Histogram of_ratios() { return {0, 1, 0.002}; }

}  // namespace

Histogram::Histogram(double lowest, double highest, double step)
    : lowest_(lowest), step_(step), bins_(std::lround((highest - lowest) / step) + 1) {}

void Histogram::add(double value, double seconds) {
  const auto last = static_cast<double>(bins_.size() - 1);
  bins_[std::lround(std::clamp((value - lowest_) / step_, 0.0, last))] += seconds;
  seconds_ += seconds;
}

void Histogram::clear() {
  if (seconds_ > 0) std::fill(bins_.begin(), bins_.end(), 0);
  seconds_ = 0;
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

double EyeLevels::openness(double ratio, double share) const {
  const double open = open_level();
  double closed = closed_level(open);
  // Blinks that were caught half way teach a closed level that lowered lids can reach.
  if (share < 1 && !thresholds_.closed_level) closed = std::min(closed, open * kUsualClosedShare);
  return std::clamp((ratio - closed) / ((open - closed) * share), 0.0, 1.0);
}

void EyeLevels::learn(double ratio, Eyes judged, double seconds) {
  if (judged == Eyes::kClosed && ratio > open_level() * kHighestClosedShare) return;
  Histogram& level = judged == Eyes::kOpen ? open_ : closed_;
  if (level.seconds() < thresholds_.level_seconds) level.add(ratio, seconds);
}

bool EyeLevels::known() const {
  return thresholds_.open_level || at_least(open_.seconds(), kLeastSeconds);
}

void EyeLevels::forget() {
  open_.clear();
  closed_.clear();
}

}  // namespace edgert::dms
