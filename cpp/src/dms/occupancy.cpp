#include "dms/occupancy.h"

#include <cmath>

#include "dms/mesh_fit.h"

namespace edgert::dms {
namespace {

// The detector's score that shows a head in a seat that was empty. Headrests reach about a half.
constexpr double kNewHeadScore = 0.7;
constexpr double kSameHeadCorrelation = 0.7;

// A head that was last this far round or up, or has sunk by this share of its region...
constexpr double kTurningDegrees = 45;
constexpr double kRisingDegrees = 25;
constexpr double kSunk = 0.15;
// ...has gone on to about here.
constexpr double kLostYaw = 90;
constexpr double kLostPitch = 70;

}  // namespace

void Occupancy::saw_face(const Region& face, const Pose& pose, const Patch& middle) {
  head_ = Head{face, middle};
  pose_ = pose;
}

void Occupancy::saw_no_face(const Frame& frame, const Seat& seat,
                            const std::optional<Sighting>& head, Signals& signals) {
  if (head && (head_ || head->score >= kNewHeadScore)) {
    head_ = Head{head->region, sampler_(frame, middle_of(head->region))};
  } else if (head_) {
    // The detector misses a head in some frames, in which it has hardly moved.
    const Patch now = sampler_(frame, middle_of(head_->region));
    if (!seat.known() || !(now.correlation(head_->middle) > kSameHeadCorrelation)) head_.reset();
  }
  if (!head_) {
    pose_ = {};
    signals.seat_empty = 1;
    return;
  }
  const bool turned = std::abs(pose_.yaw) > kTurningDegrees;
  const bool sunk = upright_offset(seat.usual(), head_->region, seat.turn()).y > kSunk;
  signals.lost_yaw = turned ? std::copysign(kLostYaw, pose_.yaw) : pose_.yaw;
  // A head that shows no face, and was not turning or rising, has dropped.
  if (sunk || (!turned && pose_.pitch < kRisingDegrees)) {
    signals.lost_pitch = -kLostPitch;
  } else {
    signals.lost_pitch = turned ? pose_.pitch : kLostPitch;
  }
}

}  // namespace edgert::dms
