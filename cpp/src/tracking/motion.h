// Where a box is expected next. Distances count in box sizes and times in seconds, so neither the
// picture's size nor its rate matters.
#pragma once

#include <array>

#include "edgert/geometry.h"

namespace edgert {

using XY = std::array<double, 2>;

// A box with area, in the terms of the filters.
struct Sighting {
  explicit Sighting(const Box& seen);

  Box box;
  XY centre;
  XY side;
  XY log_side;
};

// No one Kalman filter suits both a walker, whose course must be held through an occlusion, and a
// ball that bounces. So three run side by side, from steady to erratic, each weighted by how well
// it has predicted: the method of interacting multiple models.
class Motion {
 public:
  explicit Motion(const Sighting& first);

  void advance(double seconds);
  // For a move of the camera, which says nothing of the object's speed.
  void shift(const XY& by);
  void observe(const Sighting& seen);

  // The logarithm of the likelihood that `seen` is this object, less a constant.
  double fit(const Sighting& seen) const;
  const XY& centre() const { return centre_; }
  const XY& side() const { return side_; }

 private:
  // The centre moves at a constant speed, and the side's logarithm drifts.
  struct Axis {
    double at = 0;
    double speed = 0;
    double log_side = 0;
    double at_variance = 0;
    double covariance = 0;  // Of `at` and `speed`.
    double speed_variance = 0;
    double side_variance = 0;

    // Becomes the mixture of itself and so large a share of `other`.
    void blend(const Axis& other, double share);
  };

  struct Filter {
    std::array<Axis, 2> axes;
    double weight = 0;
  };

  XY centre_noise(const Sighting& seen) const;
  static double likelihood(const Filter& filter, const Sighting& seen, const XY& noise);
  void combine();

  std::array<Filter, 3> filters_;
  XY centre_;
  XY side_;
};

}  // namespace edgert
