#include "timeline.h"

namespace edgert::runner {
namespace {

constexpr std::int64_t kSecond = 1'000'000'000;
constexpr std::int64_t kUsualStep = kSecond / 25;
constexpr std::int64_t kLeastStep = kSecond / 1000;
// By which a time must miss to be a jump of the clock, as FFmpeg has them.
constexpr std::int64_t kJumpBack = kSecond / 10;
constexpr std::int64_t kJumpAhead = 10 * kSecond;
constexpr int kMpegTicks = 90000;  // In a second.

// GStreamer rounds a file's times to nanoseconds. This undoes it, so that a frame has the very
// timestamp that `edgert` gives it, and a timer that ends on a frame ends on the same one.
double exact_seconds(std::int64_t time, const Picture& picture) {
  const double seconds = static_cast<double>(time) / kSecond;
  for (const auto& [ticks, span] :
       {std::pair(picture.rate_frames, picture.rate_seconds), std::pair(kMpegTicks, 1)}) {
    if (ticks <= 0) continue;
    const double nearest = std::round(seconds * ticks / span) * span / ticks;
    if (std::abs(nearest - seconds) < 1e-7) return nearest;
  }
  return seconds;
}

}  // namespace

std::int64_t length_of(const Picture& picture) {
  const bool has_rate = picture.rate_frames > 0;
  return picture.lasts.value_or(has_rate ? kSecond * picture.rate_seconds / picture.rate_frames
                                         : kUsualStep);
}

double Timeline::place(const Picture& picture) {
  std::int64_t time = due_;
  if (picture.time && picture.time != stated_) {
    if (has_jumped(*picture.time)) shift_ = due_ - *picture.time;
    time = std::max(*picture.time + shift_, earliest_);
    stated_ = picture.time;
  }
  const double seconds = exact_seconds(time, picture);
  earliest_ = time + std::min(length_of(picture), kLeastStep);
  // From the exact time, or the roundings of a long run of pictures without times would add up.
  due_ = std::llround(seconds * kSecond) + length_of(picture);
  return seconds;
}

bool Timeline::has_jumped(std::int64_t stated) const {
  if (jumps_ahead_ && stated + shift_ > due_ + kJumpAhead) return true;
  return stated_ ? stated < *stated_ - kJumpBack : stated < 0 || !knows_start_;
}

}  // namespace edgert::runner
