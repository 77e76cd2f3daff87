// What is learned of a driver early in a trip and then held. A running baseline would sink with a
// tiring driver, and turn with a distracted one.
#pragma once

#include <optional>
#include <vector>

#include "edgert/dms/events.h"

namespace edgert::dms {

constexpr double kUsualOpenLevel = 0.30;

// How long a signal has spent at each value, in constant memory.
class Histogram {
 public:
  Histogram(double lowest, double highest, double step);

  void add(double value, double seconds);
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

  double openness(double ratio) const;
  // Only eyes that were judged open teach the open level, so a sleeper's never become the norm.
  void learn(double ratio, Eyes judged, double seconds);

 private:
  double open_level() const;
  double closed_level(double open) const;

  const Thresholds& thresholds_;
  Histogram open_;
  Histogram closed_;
};

// The pose of the head, and of the irises in it, when the driver watches the road.
class RoadAhead {
 public:
  struct Zero {
    double yaw = 0;
    double pitch = 0;
    double iris_yaw = 0;
    double iris_pitch = 0;
  };

  explicit RoadAhead(const Thresholds& thresholds);

  bool known() const { return set_ || learned_; }
  const Zero& zero() const { return zero_; }  // The camera's axis until it is known.
  void learn(const Signals& signals, bool eyes_open, double seconds);
  // For a frozen picture. Its time counts only if the head is still there when it moves again.
  void suspend(const Signals& signals, double seconds);

 private:
  struct Freeze {
    double yaw;
    double pitch;
    double seconds;
  };

  const Thresholds& thresholds_;
  std::optional<Freeze> freeze_;
  bool set_;
  bool learned_ = false;
  Zero zero_;
  Histogram yaw_;
  Histogram pitch_;
  Histogram iris_yaw_;
  Histogram iris_pitch_;
};

}  // namespace edgert::dms
