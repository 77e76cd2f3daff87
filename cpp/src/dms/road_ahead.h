// The pose of the head, and of the irises in it, when the driver watches the road.
#pragma once

#include <optional>

#include "dms/angles.h"
#include "dms/calibration.h"
#include "edgert/dms/events.h"

namespace edgert::dms {

// How long something has pointed each way.
class Directions {
 public:
  void add(const Direction& direction, double seconds);
  void clear();
  double seconds() const { return yaw_.seconds(); }
  Direction median() const { return {yaw_.median(), pitch_.median()}; }
  // Whether it spent most of the time close to the median.
  bool steady() const;

 private:
  Histogram yaw_{-90, 90, 0.25};
  Histogram pitch_{-90, 90, 0.25};
};

// The zero starts on the camera's axis, and is learned from a steady head. It then follows the head
// slowly and only a little way, so that it cannot turn with a distracted driver. If it was learned
// wrongly, the pose that the head really keeps replaces it.
class RoadAhead {
 public:
  explicit RoadAhead(const Thresholds& thresholds);

  const Direction& head() const { return head_; }
  const Direction& iris() const { return iris_; }
  // Returns whether the zero has jumped, which makes the time away so far meaningless.
  bool learn(const Signals& signals, Eyes eyes, bool moving, double seconds);
  // For a repeated picture. Its time counts only if the head is still there when it moves again.
  void suspend(const Signals& signals, double seconds);
  // The camera has not moved, so the zero stays until the next driver's own is learned.
  void change_driver();

 private:
  struct Pause {
    Direction pose;
    double seconds;
  };

  struct Former {
    Direction zero;
    double support;
    double back;  // Seconds for which the head has been on it again.
  };

  void learn_first(const Direction& pose, double seconds);
  void guess(const Direction& pose, double seconds);
  void follow(const Direction& pose, double seconds);
  void heal(const Direction& pose, double seconds);
  void count_returns(const Direction& pose, double seconds);
  bool restores_former(const Direction& pose, double seconds);
  void adopt(const Direction& pose, double seconds);
  void learn_iris(const Direction& iris, double seconds);

  const Thresholds& thresholds_;
  const bool set_;
  Direction head_;
  Direction iris_;
  std::optional<Direction> learned_;
  std::optional<Pause> pause_;
  Directions poses_;  // Before the zero is learned, all of them. After it, those off the zero.
  Directions irises_;
  bool iris_learned_ = false;
  double support_ = 0;    // Seconds that speak for the zero.
  double doubt_ = 0;      // Seconds that speak against it.
  int returns_ = 0;       // How often the head has left the median of `poses_`, and come back.
  double off_rival_ = 0;  // Seconds since it last left.
  std::optional<Former> former_;

  double seen_ = 0;
  double began_on_axis_ = 0;
  bool may_guess_ = true;
  bool guessed_ = false;
};

}  // namespace edgert::dms
