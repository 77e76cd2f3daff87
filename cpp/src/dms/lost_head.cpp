#include "dms/lost_head.h"

#include "dms/glances.h"

namespace edgert::dms {
namespace {

// The head's movement over this time is taken to go on for as long again.
constexpr double kTrailSeconds = 0.4;
constexpr std::size_t kLongestTrail = 256;
// A driver also turns away to get out. Unless the vehicle is known to move, a head that nothing has
// shown for this long is gone.
constexpr double kPresumedSeconds = 30;

}  // namespace

Whereabouts LostHead::locate(const Signals& signals, std::optional<bool> moving) {
  const double now = signals.timestamp;
  if (signals.face) {
    if (!signals.head_yaw) {
      forget();
      return {true, std::nullopt};
    }
    trail_.push_back({now, {*signals.head_yaw, signals.head_pitch.value_or(0)}});
    while (!at_least(kTrailSeconds, now - trail_.front().time) || trail_.size() > kLongestTrail)
      trail_.pop_front();
    return {true, trail_.back().pose - road_.head()};
  }
  if (signals.lost_yaw || signals.lost_pitch) {
    const Direction& zero = road_.head();
    const Direction pose{signals.lost_yaw.value_or(zero.yaw),
                         signals.lost_pitch.value_or(zero.pitch)};
    return {true, pose - zero};
  }
  if (signals.seat_empty == 0) return {true, heading()};
  const bool stale = !trail_.empty() && now - trail_.back().time > kPresumedSeconds;
  if (signals.seat_empty || moving == false || (stale && !moving)) forget();
  const std::optional<Direction> head = heading();
  return {head.has_value(), head};
}

// Unset unless the head was off the road, or on its way there.
std::optional<Direction> LostHead::heading() const {
  if (trail_.empty()) return std::nullopt;
  const Direction first = trail_.front().pose - road_.head();
  Direction last = trail_.back().pose - road_.head();
  if (off_axis(last) > off_axis(first)) last = last - (first - last);
  return off_road(last, limits_) ? std::optional(last) : std::nullopt;
}

}  // namespace edgert::dms
