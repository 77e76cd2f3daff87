#pragma once

#include <optional>

#include "edgert/geometry.h"

namespace edgert::dms {

constexpr double kMostTiltDegrees = 60;  // A head that usually leans further is a turned camera.

// Where the driver's face usually is, and which way up. It is learned from the face that is
// followed, and then keeps the search from taking a passenger.
class Seat {
 public:
  void learn(const Region& face, double now);
  // Someone is in it, though no face is seen.
  void keep(double now) { last_used_ = now; }
  // Forgets a seat that has stood empty far longer than it was used, such as a passer-by's.
  void expire(double now);

  bool known() const { return usual_.has_value(); }
  // Whether `face` may be the driver's. Any may, until the seat is known.
  bool admits(const Region& face) const;
  // Whether a head in this seat can lean as `face` does.
  bool allows_tilt(const Region& face) const;
  // The degrees clockwise by which the camera turns an upright face: 0, 90, 180 or -90.
  double turn() const;
  // These two need known(). The first is the region of a face that sits as usual.
  const Region& usual() const { return *usual_; }
  Region surroundings() const;

 private:
  std::optional<Region> usual_;
  Region latest_;
  double used_seconds_ = 0;
  double last_used_ = 0;
  bool vacant_ = false;  // For long enough that it may have been adjusted.
};

// The offset from one region's centre to another's, as an upright camera would see it, in sides of
// the first.
Point upright_offset(const Region& from, const Region& to, double turn);

}  // namespace edgert::dms
