// When a track starts, is confirmed and ends.
#include "edgert/tracker.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <tuple>

#include "base/text.h"
#include "edgert/error.h"
#include "tracking/assignment.h"
#include "tracking/matching.h"

namespace edgert {
namespace {

// Within these, no square of a distance overflows or vanishes.
constexpr double kFarthest = 1e9;
constexpr double kThinnest = 1e-9;
constexpr double kLongestStep = 1e6;  // Seconds.

constexpr double kUnconfirmedWait = 0.1;  // Seconds. One missed frame is always forgiven.

// A confident box that fits closely confirms at once. A weak one counts a third, a loose one half.
constexpr int kEnoughEvidence = 6;

int evidence_for(const Track& track, const TrackCandidate& candidate) {
  return (candidate.is_confident ? 3 : 1) * (fits_closely(track, candidate) ? 2 : 1);
}

void check_options(const TrackerOptions& options) {
  const auto require = [](bool holds, const char* name, double value, const char* range) {
    if (!holds)
      throw InvalidInput(concat("tracker: ", name, " is ", value, "; it must be ", range));
  };
  const auto is_share = [](double value) { return value >= 0 && value <= 1; };
  require(is_share(options.start_score), "start_score", options.start_score, "from 0 to 1");
  require(is_share(options.confident_score), "confident_score", options.confident_score,
          "from 0 to 1");
  require(options.max_gap >= 0, "max_gap", options.max_gap, "0 seconds or more");
  require(options.max_tracks > 0, "max_tracks", options.max_tracks, "1 or more");
}

void check_count(const char* name, std::size_t count, std::size_t boxes) {
  if (count == boxes) return;
  throw InvalidInput(
      concat("tracker: there are ", boxes, " boxes and ", count, " ", name, "; each needs one"));
}

std::vector<TrackCandidate> to_candidates(const std::vector<Box>& boxes,
                                          const std::vector<float>& scores,
                                          const std::vector<int>& classes, float confident_score) {
  check_count("scores", scores.size(), boxes.size());
  if (!classes.empty()) check_count("classes", classes.size(), boxes.size());
  std::vector<TrackCandidate> candidates;
  candidates.reserve(boxes.size());
  for (std::size_t at = 0; at < boxes.size(); ++at) {
    const auto& [x1, y1, x2, y2] = boxes[at];
    const auto is_near = [](double value) { return std::abs(value) <= kFarthest; };
    if (!(is_near(x1) && is_near(y1) && is_near(x2) && is_near(y2) && x1 <= x2 && y1 <= y2)) {
      throw InvalidInput(concat("tracker: box ", at, " is (", x1, ", ", y1, ", ", x2, ", ", y2,
                                "); it must be x1, y1, x2, y2 with x1 <= x2 and y1 <= y2, each "
                                "within 1e9"));
    }
    if (!std::isfinite(scores[at]))
      throw InvalidInput(concat("tracker: score ", at, " is ", scores[at], "; it must be finite"));
    if (x2 - x1 < kThinnest || y2 - y1 < kThinnest) continue;
    candidates.push_back({Sighting(boxes[at]), classes.empty() ? 0 : classes[at], scores[at],
                          scores[at] >= confident_score, static_cast<int>(at)});
  }
  return candidates;
}

}  // namespace

struct Tracker::State {
  TrackerOptions options;
  std::vector<Track> tracks;
  std::int64_t last_id = 0;
  std::optional<double> last_time;
  std::array<double, 3> steps = {};  // The latest times between frames, newest first.

  void advance(double timestamp) {
    const double step = timestamp - last_time.value_or(timestamp);
    last_time = timestamp;
    if (step < -options.max_gap) tracks.clear();
    // A camera that is slower than max_gap must not lose what it finds in every frame.
    const double usual_step =
        std::max(std::min(steps[0], steps[1]), std::min(std::max(steps[0], steps[1]), steps[2]));
    const double slow_gap = 3 * (steps[1] > 0 ? usual_step : steps[0]);
    const double seconds = std::clamp(step, 0.0, kLongestStep);
    if (seconds > 0) steps = {seconds, steps[0], steps[1]};
    const auto has_ended = [&](const Track& track) {
      const double unseen = track.unseen_seconds + seconds;
      if (track.missed_frames == 0) return unseen > std::max(options.max_gap, slow_gap);
      const bool is_stray = track.id == kUnconfirmed && track.missed_frames > 1;
      return unseen > options.max_gap || (is_stray && unseen > kUnconfirmedWait);
    };
    tracks.erase(std::remove_if(tracks.begin(), tracks.end(), has_ended), tracks.end());
    for (Track& track : tracks) {
      track.unseen_seconds += seconds;
      track.motion.advance(seconds);
    }
  }

  void continue_with(Track& track, const TrackCandidate& candidate) {
    if (track.id == kUnconfirmed) {
      track.evidence += evidence_for(track, candidate);
      if (track.evidence >= kEnoughEvidence) track.id = ++last_id;
    }
    track.motion.observe(candidate.seen);
    track.last_box = candidate.seen.box;
    track.unseen_seconds = 0;
    track.missed_frames = 0;
  }

  // The best boxes go first, so they get the room that there is, and the lower ids.
  void start(std::vector<TrackCandidate> boxes) {
    std::sort(boxes.begin(), boxes.end(), [](const TrackCandidate& a, const TrackCandidate& b) {
      return std::tie(b.score, a.position) < std::tie(a.score, b.position);
    });
    const auto room = static_cast<std::size_t>(options.max_tracks);
    if (tracks.size() + boxes.size() > room) {
      const auto need = [](const Track& track) {
        const bool is_stray = track.id == kUnconfirmed && track.missed_frames > 0;
        return std::tuple(is_stray, track.missed_frames, track.id);
      };
      std::sort(tracks.begin(), tracks.end(),
                [&](const Track& a, const Track& b) { return need(a) < need(b); });
      while (!tracks.empty() && tracks.size() + boxes.size() > room &&
             tracks.back().missed_frames > 0)
        tracks.pop_back();
    }
    for (std::size_t at = 0; at < boxes.size() && tracks.size() < room; ++at)
      tracks.emplace_back(boxes[at]);
  }
};

Tracker::Tracker(const TrackerOptions& options) : state_(std::make_unique<State>()) {
  check_options(options);
  state_->options = options;
}

Tracker::Tracker(const Tracker& other) : state_(std::make_unique<State>(*other.state_)) {}

Tracker& Tracker::operator=(const Tracker& other) {
  if (this != &other) *state_ = *other.state_;
  return *this;
}

Tracker::~Tracker() = default;

const TrackerOptions& Tracker::options() const { return state_->options; }

int Tracker::size() const { return static_cast<int>(state_->tracks.size()); }

void Tracker::reset() {
  state_->tracks.clear();
  state_->last_time.reset();
  state_->steps = {};
}

std::vector<std::int64_t> Tracker::update(const std::vector<Box>& boxes,
                                          const std::vector<float>& scores,
                                          const std::vector<int>& classes, double timestamp) {
  if (!std::isfinite(timestamp))
    throw InvalidInput(concat("tracker: the timestamp is ", timestamp, "; it must be in seconds"));
  std::vector<TrackCandidate> candidates =
      to_candidates(boxes, scores, classes, static_cast<float>(options().confident_score));
  state_->advance(timestamp);

  const std::vector<int> pairs = match(state_->tracks, candidates);
  std::vector<std::int64_t> ids(boxes.size(), kUnconfirmed);
  std::vector<bool> is_taken(candidates.size());
  for (std::size_t at = 0; at < pairs.size(); ++at) {
    Track& track = state_->tracks[at];
    if (pairs[at] == kUnassigned) {
      ++track.missed_frames;
      continue;
    }
    state_->continue_with(track, candidates[pairs[at]]);
    ids[candidates[pairs[at]].position] = track.id;
    is_taken[pairs[at]] = true;
  }

  std::vector<TrackCandidate> newcomers;
  for (std::size_t at = 0; at < candidates.size(); ++at) {
    if (!is_taken[at] && candidates[at].score >= static_cast<float>(options().start_score))
      newcomers.push_back(candidates[at]);
  }
  state_->start(std::move(newcomers));
  return ids;
}

}  // namespace edgert
