#include "dms/seat.h"

#include <algorithm>
#include <cmath>

#include "dms/angles.h"
#include "dms/measures.h"

namespace edgert::dms {
namespace {

constexpr double kSeatMemorySeconds = 30;
constexpr double kLongestSeatStep = 0.5;  // Seconds. A gap says nothing of where the face was.

// How far a driver's face strays unseen, in sides of its region, which are about 27 cm. Two seats
// are 70 cm apart, but a passenger behind the driver may show much closer.
constexpr double kSeatReachAcross = 0.6;
constexpr double kSlumpReachAcross = 0.85;  // A head swings wider as it sinks...
constexpr double kSlumpDepth = 0.4;         // ...by this much.
constexpr double kSeatReachDown = 1.25;
// As shares of that reach: around where the face last was, and for whoever next takes the seat.
constexpr double kLeaningReach = 0.7;
constexpr double kNewDriverReach = 1.3;
constexpr double kSeatSizeRatio = 1.7;
constexpr double kFurthestLean = 100;  // Degrees.
constexpr double kSurroundingsScale = 2.5;

// An empty seat is kept for kGraceSeconds plus kKeptPerUsed times its use, and for good after
// kSettledSeconds of use.
constexpr double kGraceSeconds = 5;
constexpr double kKeptPerUsed = 20;
constexpr double kSettledSeconds = 20;

}  // namespace

Point upright_offset(const Region& from, const Region& to, double turn) {
  const double cos = std::cos(turn / kDegreesPerRadian);
  const double sin = std::sin(turn / kDegreesPerRadian);
  const double x = (to.cx - from.cx) / from.width;
  const double y = (to.cy - from.cy) / from.width;
  return {x * cos + y * sin, y * cos - x * sin};
}

void Seat::learn(const Region& face, double now) {
  const double step = usual_ ? std::clamp(now - last_used_, 0.0, kLongestSeatStep) : 0;
  if (!usual_) usual_ = face;
  latest_ = face;
  vacant_ = false;
  last_used_ = now;
  if (step == 0) return;
  used_seconds_ += step;
  const double share = step / std::min(used_seconds_, kSeatMemorySeconds);
  Region& usual = *usual_;
  usual.cx += share * (face.cx - usual.cx);
  usual.cy += share * (face.cy - usual.cy);
  usual.height = usual.width += share * (face.width - usual.width);
  usual.angle = wrapped(usual.angle + share * wrapped(face.angle - usual.angle));
}

void Seat::expire(double now) {
  vacant_ = now - last_used_ > kGraceSeconds;
  if (used_seconds_ < kSettledSeconds &&
      now - last_used_ > kGraceSeconds + kKeptPerUsed * used_seconds_)
    *this = {};
}

bool Seat::admits(const Region& face) const {
  if (!usual_) return true;
  const auto near = [&](const Region& place, double reach) {
    const Point offset = upright_offset(place, face, turn());
    const double sunk = std::clamp(offset.y / kSlumpDepth, 0.0, 1.0);
    const double across = kSeatReachAcross + sunk * (kSlumpReachAcross - kSeatReachAcross);
    return std::hypot(offset.x / across, offset.y / kSeatReachDown) < reach &&
           face.width < place.width * kSeatSizeRatio && place.width < face.width * kSeatSizeRatio;
  };
  // A driver who was followed while leaning out of the seat is found there again.
  return near(*usual_, vacant_ ? kNewDriverReach : 1) || near(latest_, kLeaningReach);
}

bool Seat::allows_tilt(const Region& face) const {
  return !usual_ || std::abs(wrapped(face.angle - turn())) < kFurthestLean;
}

double Seat::turn() const {
  if (!usual_ || std::abs(usual_->angle) < kMostTiltDegrees) return 0;
  return 90 * std::round(usual_->angle / 90);
}

Region Seat::surroundings() const {
  const double side = kSurroundingsScale * usual_->width;
  return {usual_->cx, usual_->cy, side, side, turn()};
}

}  // namespace edgert::dms
