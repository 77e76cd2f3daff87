#pragma once

#include <cmath>

namespace edgert::dms {

constexpr double kDegreesPerRadian = 180 / 3.14159265358979323846;

// The angle between straight ahead and a direction. All three are in degrees.
inline double off_axis(double yaw, double pitch) {
  return std::acos(std::cos(yaw / kDegreesPerRadian) * std::cos(pitch / kDegreesPerRadian)) *
         kDegreesPerRadian;
}

}  // namespace edgert::dms
