#pragma once

#include <algorithm>
#include <cmath>

namespace edgert::dms {

constexpr double kDegreesPerRadian = 180 / 3.14159265358979323846;

// The angle between straight ahead and a direction. All three are in degrees.
inline double off_axis(double yaw, double pitch) {
  return std::acos(std::cos(yaw / kDegreesPerRadian) * std::cos(pitch / kDegreesPerRadian)) *
         kDegreesPerRadian;
}

// The share of its width that a turned eye shows. Further round, the cosine is no fair measure.
inline double foreshortening(double yaw) {
  constexpr double kFairUpToDegrees = 50;
  return std::cos(std::min(std::abs(yaw), kFairUpToDegrees) / kDegreesPerRadian);
}

// In degrees, positive toward the image's right and up.
struct Direction {
  double yaw = 0;
  double pitch = 0;
};

inline Direction operator-(const Direction& a, const Direction& b) {
  return {a.yaw - b.yaw, a.pitch - b.pitch};
}

inline double off_axis(const Direction& direction) {
  return off_axis(direction.yaw, direction.pitch);
}

}  // namespace edgert::dms
