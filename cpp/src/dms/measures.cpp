#include "dms/measures.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "dms/angles.h"

namespace edgert::dms {
namespace {

// An eye is about 28 mm from corner to corner, and the iris 12 mm from the centre of the eyeball.
constexpr double kEyeWidthsPerRadius = 12.0 / 28;
// Looking straight ahead, the iris lies this many eye widths above the corners.
constexpr double kIrisRise = 0.06;
// It also lies in front of them, so a turn of the head moves it between them. In eye widths.
constexpr double kIrisDepth = 0.13;
// Beyond this, the mesh no longer narrows an eye.
constexpr double kNarrowestEyeDegrees = 62;

// The mesh flattens a turned face, in the same way for everyone. These take its readings to true
// degrees, and follow its medians on persons 1 to 8 of the Pointing'04 database. Small pitches get
// less than their due, since they are mostly the shape of a face.
struct Reading {
  double mesh;
  double real;
};
constexpr std::array<Reading, 7> kYaws{
    {{0, 0}, {15, 15}, {26, 30}, {36, 45}, {45, 60}, {52, 75}, {59, 90}}};
constexpr std::array<Reading, 9> kPitches{{{-45, -90},
                                           {-36, -66},
                                           {-26, -55},
                                           {-18, -30},
                                           {-10, -14},
                                           {10, 14},
                                           {18, 30},
                                           {34, 60},
                                           {50, 90}}};

template <std::size_t kCount>
double corrected(double reading, const std::array<Reading, kCount>& curve) {
  std::size_t next = 1;
  while (next + 1 < kCount && curve[next].mesh < reading) ++next;
  const Reading& from = curve[next - 1];
  const Reading& to = curve[next];
  const double share = std::clamp((reading - from.mesh) / (to.mesh - from.mesh), 0.0, 1.0);
  return from.real + share * (to.real - from.real);
}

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

double attention_eye_ratio(const Points& lids, bool mirrored, double yaw) {
  // The usual levels rest on the eye model, whose lids never quite meet.
  constexpr double kLeastRatio = 0.03;
  const Vector along = between(lids[0], lids[8]);
  // Only what lies across the eye is a gap: shut lids slide along each other, and may overlap.
  const auto gap = [&](int upper, int lower) {
    const Vector down = between(lids[upper], lids[lower]);
    return (mirrored ? -1 : 1) * (along.x * down.y - along.y * down.x);
  };
  const double ratio = (gap(11, 3) + gap(13, 5)) / (2 * (along.x * along.x + along.y * along.y));
  // It also draws a turned eye in its frontal proportions, where the camera sees a narrower one.
  return (kLeastRatio + std::max(ratio, 0.0)) / foreshortening(yaw);
}

double mouth_ratio(const Points& mesh) {
  // In depth too, or a turned head would narrow the mouth.
  const Vector width = between(mesh[78], mesh[308]);
  return distance(mesh[13], mesh[14]) / std::hypot(width.x, width.y, width.z);
}

Pose head_pose(const Points& mesh, double turn) {
  const double cos = std::cos(turn / kDegreesPerRadian);
  const double sin = std::sin(turn / kDegreesPerRadian);
  const auto upright = [&](const Vector& v) {
    return Vector{v.x * cos + v.y * sin, v.y * cos - v.x * sin, v.z};
  };
  const Vector across = upright(between(mesh[234], mesh[454]));
  const Vector down = upright(between(mesh[10], mesh[152]));
  const Vector back{across.y * down.z - across.z * down.y, across.z * down.x - across.x * down.z,
                    across.x * down.y - across.y * down.x};
  const double yaw = std::atan2(-back.x, back.z) * kDegreesPerRadian;
  const double pitch = std::atan2(back.y, std::hypot(back.x, back.z)) * kDegreesPerRadian;
  return {std::copysign(corrected(std::abs(yaw), kYaws), yaw), corrected(pitch, kPitches),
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
  const double upward = x * sin - y * cos;
  const auto angle = [](double widths) {
    return std::asin(std::clamp(widths / kEyeWidthsPerRadius, -1.0, 1.0)) * kDegreesPerRadian;
  };
  // The head's angles are along the image's axes, so these must be too.
  const double roll = head.roll / kDegreesPerRadian;
  const double across = rightward * std::cos(roll) + upward * std::sin(roll);
  const double up = upward * std::cos(roll) - rightward * std::sin(roll);
  const double yaw =
      std::clamp(head.yaw, -kNarrowestEyeDegrees, kNarrowestEyeDegrees) / kDegreesPerRadian;
  const double pitch = head.pitch / kDegreesPerRadian;
  return {angle(across - kIrisRise * std::sin(roll) - kIrisDepth * std::tan(yaw)),
          angle(up * std::cos(yaw) - kIrisRise * std::cos(roll) - kIrisDepth * std::sin(pitch))};
}

}  // namespace edgert::dms
