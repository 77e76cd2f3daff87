// What is learned of a driver's eyes early in a trip and then held. A running baseline would sink
// with a tiring driver.
#pragma once

#include <vector>

#include "edgert/dms/events.h"

namespace edgert::dms {

constexpr double kUsualOpenLevel = 0.30;

// How long a signal has spent at each value, in constant memory.
class Histogram {
 public:
  Histogram(double lowest, double highest, double step);

  void add(double value, double seconds);
  void clear();
  double seconds() const { return seconds_; }
  double median() const;
  double share_near_median(double distance) const;

 private:
  double value_of(std::size_t bin) const { return lowest_ + static_cast<double>(bin) * step_; }

  double lowest_;
  double step_;
  std::vector<double> bins_;
  double seconds_ = 0;
};

// The aspect ratios of the driver's open and closed eyes.
class EyeLevels {
 public:
  explicit EyeLevels(const Thresholds& thresholds);

  // `share` of the usual range is left to lids that a look down has lowered.
  double openness(double ratio, double share = 1) const;
  // Only eyes that were judged open teach the open level, so a sleeper's never become the norm.
  void learn(double ratio, Eyes judged, double seconds);
  // Whether the open level is this driver's own.
  bool known() const;
  void forget();

 private:
  double open_level() const;
  double closed_level(double open) const;

  const Thresholds& thresholds_;
  Histogram open_;
  Histogram closed_;
};

}  // namespace edgert::dms
