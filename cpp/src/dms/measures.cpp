#include "dms/measures.h"

#include <algorithm>
#include <cmath>

#include "dms/angles.h"

namespace edgert::dms {
namespace {

// An eye is about 28 mm from corner to corner, and the iris 12 mm from the centre of the eyeball.
constexpr double kEyeWidthsPerRadius = 12.0 / 28;
// Looking straight ahead, the iris lies this many eye widths above the corners.
constexpr double kIrisRise = 0.08;

struct Vector {
  double x;
  double y;
  double z;
};

Vector between(const Landmark& from, const Landmark& to) {
  return {to.x - from.x, to.y - from.y, to.z - from.z};
}

double distance(const Landmark& a, const Landmark& b) { return std::hypot(a.x - b.x, a.y - b.y); }

}  // namespace

Box bounds(const Points& points) {
  Box box{points[0].x, points[0].y, points[0].x, points[0].y};
  for (const Landmark& point : points) {
    box = {std::min<double>(box.x1, point.x), std::min<double>(box.y1, point.y),
           std::max<double>(box.x2, point.x), std::max<double>(box.y2, point.y)};
  }
  return box;
}

double eye_ratio(const Points& lids) {
  return (distance(lids[11], lids[3]) + distance(lids[13], lids[5])) /
         (2 * distance(lids[0], lids[8]));
}

double mouth_ratio(const Points& mesh) {
  // In depth too, or a turned head would narrow the mouth.
  const Vector width = between(mesh[78], mesh[308]);
  return distance(mesh[13], mesh[14]) / std::hypot(width.x, width.y, width.z);
}

Pose head_pose(const Points& mesh) {
  const Vector across = between(mesh[234], mesh[454]);
  const Vector down = between(mesh[10], mesh[152]);
  const Vector back{across.y * down.z - across.z * down.y, across.z * down.x - across.x * down.z,
                    across.x * down.y - across.y * down.x};
  return {std::atan2(-back.x, back.z) * kDegreesPerRadian,
          std::atan2(back.y, std::hypot(back.x, back.z)) * kDegreesPerRadian,
          std::atan2(across.y, across.x) * kDegreesPerRadian};
}

Pose iris_pose(const Eye& eye, bool mirrored, const Pose& head) {
  const Landmark& left = eye.contour[mirrored ? 8 : 0];
  const Landmark& right = eye.contour[mirrored ? 0 : 8];
  const double width = distance(left, right);
  const double cos = (right.x - left.x) / width;
  const double sin = (right.y - left.y) / width;
  const double x = (eye.iris[0].x - (left.x + right.x) / 2) / width;
  const double y = (eye.iris[0].y - (left.y + right.y) / 2) / width;
  const double rightward = x * cos + y * sin;
  const double upward = x * sin - y * cos - kIrisRise;
  const auto angle = [](double widths) {
    return std::asin(std::clamp(widths / kEyeWidthsPerRadius, -1.0, 1.0)) * kDegreesPerRadian;
  };
  // The head's angles are along the image's axes, so these must be too.
  const double roll = head.roll / kDegreesPerRadian;
  return {angle(rightward * std::cos(roll) + upward * std::sin(roll)),
          angle(upward * std::cos(roll) - rightward * std::sin(roll))};
}

}  // namespace edgert::dms
