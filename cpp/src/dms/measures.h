// From a face's points to numbers.
#pragma once

#include <cmath>
#include <vector>

#include "edgert/dms/monitor.h"

namespace edgert::dms {

using Points = std::vector<Landmark>;

constexpr int kMeshPoints = 468;
constexpr int kLidPoints = 16;
constexpr int kIrisPoints = 5;

// The mesh's eye corners, left and right as the image shows them.
constexpr int kLeftEyeOuter = 33;
constexpr int kLeftEyeInner = 133;
constexpr int kRightEyeInner = 362;
constexpr int kRightEyeOuter = 263;

// In degrees, positive toward the image's right, up and clockwise.
struct Pose {
  double yaw = 0;
  double pitch = 0;
  double roll = 0;
};

// The same angle, from -180 to 180 degrees.
inline double wrapped(double degrees) { return std::remainder(degrees, 360); }
inline Point flat(const Landmark& point) { return {point.x, point.y}; }
Box bounds(const Points& points);

// Soukupova and Cech's eye aspect ratio.
double eye_ratio(const Points& lids);
// The same, on the same scale, from the attention mesh's lids. `mirrored` is for the right eye.
double attention_eye_ratio(const Points& lids, bool mirrored, double yaw);
double mouth_ratio(const Points& mesh);
// As an upright camera would see it, if this one turns the picture clockwise by `turn` degrees.
Pose head_pose(const Points& mesh, double turn);
// Where the iris points, from the direction of the head. `mirrored` is for the right eye, whose
// points run the other way.
Pose iris_pose(const Eye& eye, bool mirrored, const Pose& head);

}  // namespace edgert::dms
