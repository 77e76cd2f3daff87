#include "dms/occupancy.h"

#include <cmath>

#include "dms/mesh_fit.h"

namespace edgert::dms {
namespace {

// The detector's score that shows a head. Headrests reach about a half, so a fainter sighting
// counts only below the face's usual place, where there is none. A seat that was empty needs more.
constexpr double kLevelHeadScore = 0.55;
constexpr double kNewHeadScore = 0.7;
constexpr double kSameHeadCorrelation = 0.7;
constexpr double kFallSeconds = 1.5;  // A head that is falling may not show for this long.

// A head that was last this far round or up, or has sunk by this share of its region...
constexpr double kTurningDegrees = 45;
constexpr double kRisingDegrees = 25;
constexpr double kSunk = 0.15;
// ...has gone on to about here.
constexpr double kLostYaw = 90;
constexpr double kLostPitch = 70;

bool has_sunk(const Region& head, const Seat& seat) {
  return upright_offset(seat.usual(), head, seat.turn()).y > kSunk;
}

}  // namespace

void Occupancy::saw_face(const Region& face, const Pose& pose, const Patch& middle, double now) {
  head_ = Head{face, middle, now};
  pose_ = pose;
}

bool Occupancy::find_head(const Frame& frame, const Seat& seat, const std::vector<Sighting>& heads,
                          double now) {
  const Sighting* best = nullptr;
  for (const Sighting& seen : heads) {
    const bool goes_on = head_ && (seen.score >= kLevelHeadScore || has_sunk(seen.region, seat));
    if ((goes_on || seen.score >= kNewHeadScore) && (best == nullptr || seen.score > best->score))
      best = &seen;
  }
  if (best != nullptr) {
    head_ = Head{best->region, sampler_(frame, middle_of(best->region)), now};
    return true;
  }
  if (!head_) return false;
  // The detector misses a head in some frames, in which it has hardly moved.
  const Patch there = sampler_(frame, middle_of(head_->region));
  if (!(there.correlation(head_->middle) > kSameHeadCorrelation)) return false;
  head_->time = now;
  return true;
}

void Occupancy::saw_no_face(const Frame& frame, const Seat& seat,
                            const std::vector<Sighting>& heads, Signals& signals) {
  if (!seat.known() || !find_head(frame, seat, heads, signals.timestamp)) {
    if (!seat.known() || (head_ && std::abs(signals.timestamp - head_->time) > kFallSeconds)) {
      head_.reset();
      pose_ = {};
    }
    signals.seat_empty = 1;
    return;
  }
  const bool turned = std::abs(pose_.yaw) > kTurningDegrees;
  signals.lost_yaw = turned ? std::copysign(kLostYaw, pose_.yaw) : pose_.yaw;
  // A head that shows no face, and was not turning or rising, has dropped.
  if (has_sunk(head_->region, seat) || (!turned && pose_.pitch < kRisingDegrees)) {
    signals.lost_pitch = -kLostPitch;
  } else {
    signals.lost_pitch = turned ? pose_.pitch : kLostPitch;
  }
}

}  // namespace edgert::dms
