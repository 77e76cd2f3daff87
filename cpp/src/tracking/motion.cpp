#include "tracking/motion.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

namespace edgert {
namespace {

// Standard deviations. Those of a change are for one second, and grow with the root of the time.
struct Manner {
  double share;         // Of all objects' time.
  double first_speed;   // Box sizes a second.
  double speed_change;  // Likewise.
  double side_change;   // A share of the side.
};

constexpr std::array<Manner, 3> kManners = {{
    {0.93, 1.2, 0.1, 0.08},
    {0.05, 4, 2, 0.08},
    {0.02, 12, 12, 1},
}};
constexpr double kMannerSeconds = 4;  // How long an object keeps to one.

// A detector's errors, as shares of the side.
constexpr double kCentreError = 0.08;
constexpr double kSideError = 0.1;

constexpr double squared(double value) { return value * value; }

// Student's t in two dimensions, with four degrees of freedom. A detector's errors have far longer
// tails than a Gaussian's.
double heavy_tailed(double squared_deviations) {
  const double base = 1 + squared_deviations / 4;
  return 1 / (base * base * base);
}

}  // namespace

Sighting::Sighting(const Box& seen)
    : box(seen),
      centre{(seen.x1 + seen.x2) / 2, (seen.y1 + seen.y2) / 2},
      side{seen.x2 - seen.x1, seen.y2 - seen.y1},
      log_side{std::log(side[0]), std::log(side[1])} {}

void Motion::Axis::blend(const Axis& other, double share) {
  const double at_step = other.at - at;
  const double speed_step = other.speed - speed;
  const double side_step = other.log_side - log_side;
  const double own = 1 - share;
  at += share * at_step;
  speed += share * speed_step;
  log_side += share * side_step;
  at_variance = own * at_variance + share * (other.at_variance + own * squared(at_step));
  covariance = own * covariance + share * (other.covariance + own * at_step * speed_step);
  speed_variance =
      own * speed_variance + share * (other.speed_variance + own * squared(speed_step));
  side_variance = own * side_variance + share * (other.side_variance + own * squared(side_step));
}

Motion::Motion(const Sighting& first) : centre_(first.centre), side_(first.side) {
  for (std::size_t manner = 0; manner < kManners.size(); ++manner) {
    filters_[manner].weight = kManners[manner].share;
    for (const int xy : {0, 1}) {
      Axis& axis = filters_[manner].axes[xy];
      axis.at = first.centre[xy];
      axis.log_side = first.log_side[xy];
      axis.at_variance = squared(kCentreError * first.side[xy]);
      axis.speed_variance = squared(kManners[manner].first_speed) * side_[0] * side_[1];
      axis.side_variance = squared(kSideError);
    }
  }
}

void Motion::advance(double seconds) {
  if (seconds <= 0) return;
  Filter all = filters_[0];
  for (std::size_t manner = 1; manner < kManners.size(); ++manner) {
    const Filter& filter = filters_[manner];
    all.weight += filter.weight;
    for (const int xy : {0, 1}) all.axes[xy].blend(filter.axes[xy], filter.weight / all.weight);
  }
  const double changed = -std::expm1(-seconds / kMannerSeconds);
  for (std::size_t manner = 0; manner < kManners.size(); ++manner) {
    Filter& filter = filters_[manner];
    const double newcomers = changed * kManners[manner].share;
    filter.weight = (1 - changed) * filter.weight + newcomers;
    const double spread = squared(kManners[manner].speed_change) * side_[0] * side_[1] * seconds;
    for (const int xy : {0, 1}) {
      Axis& axis = filter.axes[xy];
      axis.blend(all.axes[xy], newcomers / filter.weight);
      axis.at += axis.speed * seconds;
      axis.at_variance +=
          seconds * (2 * axis.covariance + seconds * (axis.speed_variance + spread / 3));
      axis.covariance += seconds * (axis.speed_variance + spread / 2);
      axis.speed_variance += spread;
      axis.side_variance += squared(kManners[manner].side_change) * seconds;
    }
  }
  combine();
}

void Motion::shift(const XY& by) {
  for (const int xy : {0, 1}) {
    for (Filter& filter : filters_) filter.axes[xy].at += by[xy];
    centre_[xy] += by[xy];
  }
}

void Motion::observe(const Sighting& seen) {
  const XY noise = centre_noise(seen);
  double total = 0;
  for (Filter& filter : filters_) {
    filter.weight = std::max(likelihood(filter, seen, noise), std::numeric_limits<double>::min());
    total += filter.weight;
    for (const int xy : {0, 1}) {
      Axis& axis = filter.axes[xy];
      const double miss = seen.centre[xy] - axis.at;
      const double variance = axis.at_variance + noise[xy];
      axis.at += miss * axis.at_variance / variance;
      axis.speed += miss * axis.covariance / variance;
      axis.speed_variance -= squared(axis.covariance) / variance;
      axis.covariance *= noise[xy] / variance;
      axis.at_variance *= noise[xy] / variance;

      // A side that jumps is more often half an object, or two, than a change of size.
      const double growth = seen.log_side[xy] - axis.log_side;
      const double side_noise = squared(kSideError) + 2 * squared(growth);
      const double gain = axis.side_variance / (axis.side_variance + side_noise);
      axis.log_side += gain * growth;
      axis.side_variance = gain * side_noise;
    }
  }
  for (Filter& filter : filters_) filter.weight /= total;
  combine();
}

double Motion::fit(const Sighting& seen) const {
  const XY noise = centre_noise(seen);
  double total = 0;
  for (const Filter& filter : filters_) total += likelihood(filter, seen, noise);
  return std::log(total * side_[0] * side_[1]);
}

// Where one edge is wrong, as when an object is partly hidden, the centre is off by half as much.
XY Motion::centre_noise(const Sighting& seen) const {
  const auto along = [&](int xy) {
    return squared(kCentreError * side_[xy]) + squared((seen.side[xy] - side_[xy]) / 2);
  };
  return {along(0), along(1)};
}

double Motion::likelihood(const Filter& filter, const Sighting& seen, const XY& noise) {
  double centre_off = 0;
  double side_off = 0;
  double determinant = 1;
  for (const int xy : {0, 1}) {
    const Axis& axis = filter.axes[xy];
    const double at_variance = axis.at_variance + noise[xy];
    const double side_variance = axis.side_variance + squared(kSideError);
    centre_off += squared(seen.centre[xy] - axis.at) / at_variance;
    side_off += squared(seen.log_side[xy] - axis.log_side) / side_variance;
    determinant *= at_variance * side_variance;
  }
  return filter.weight * heavy_tailed(centre_off) * heavy_tailed(side_off) / std::sqrt(determinant);
}

void Motion::combine() {
  for (const int xy : {0, 1}) {
    double log_side = 0;
    centre_[xy] = 0;
    for (const Filter& filter : filters_) {
      centre_[xy] += filter.weight * filter.axes[xy].at;
      log_side += filter.weight * filter.axes[xy].log_side;
    }
    side_[xy] = std::exp(log_side);
  }
}

}  // namespace edgert
