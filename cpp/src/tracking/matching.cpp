// All pairs are settled at once. ByteTrack's turns, confident boxes before weak ones and found
// tracks before lost ones, are handicaps here, so that no early turn takes a box that plainly
// belongs to a later one.
#include "tracking/matching.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <tuple>
#include <utility>

#include "edgert/heads.h"
#include "tracking/assignment.h"

namespace edgert {
namespace {

// Logarithms of odds, as Motion::fit gives.
constexpr double kRarityOfNewObjects = 3.5;
constexpr double kWeakHandicap = 1;
constexpr double kUnconfirmedHandicap = 0.5;
constexpr double kLostHandicap = 1;

// A box that overlaps a track's last by more continues it, if neither has any other match. That is
// for an object that stopped while it was hidden.
constexpr double kSamePlace = 0.5;

// These keep the time near linear in a crowd.
constexpr double kReach = 10;  // Box sizes from where a track is expected.
constexpr double kGoodGain = 8;
constexpr double kReachOnceFound = 1.5;  // After a box with such a gain.
constexpr double kSlightMove = 0.02;     // Box sizes. It changes too little to match again.
constexpr int kMostTried = 256;
constexpr std::size_t kMostOffers = 12;

double gain_of(const Track& track, const TrackCandidate& candidate) {
  double gain = track.motion.fit(candidate.seen) + kRarityOfNewObjects;
  if (!candidate.is_confident) gain -= kWeakHandicap;
  if (track.id == kUnconfirmed) gain -= kUnconfirmedHandicap;
  if (track.missed_frames > 0) gain -= kLostHandicap + std::log1p(track.unseen_seconds);
  return std::max(gain, iou(track.last_box, candidate.seen.box) - kSamePlace);
}

std::pair<int, double> sort_key(const TrackCandidate& candidate) {
  return {candidate.class_index, candidate.seen.centre[0]};
}

double size_of(const Track& track) {
  return std::sqrt(track.motion.side()[0] * track.motion.side()[1]);
}

// Works outward along x from where the track is expected.
std::vector<Offer> offers_to(const Track& track, const std::vector<TrackCandidate>& candidates) {
  const XY& centre = track.motion.centre();
  const auto count = static_cast<int>(candidates.size());
  const auto across = [&](int at) {
    const bool is_there = at >= 0 && at < count && candidates[at].class_index == track.class_index;
    return is_there ? std::abs(candidates[at].seen.centre[0] - centre[0]) : HUGE_VAL;
  };
  const auto is_left = [&](const TrackCandidate& candidate) {
    return sort_key(candidate) < std::pair(track.class_index, centre[0]);
  };
  auto right = static_cast<int>(
      std::partition_point(candidates.begin(), candidates.end(), is_left) - candidates.begin());
  int left = right - 1;
  double reach = kReach * size_of(track);
  std::vector<Offer> offers;
  for (int tried = 0; tried < kMostTried && std::min(across(left), across(right)) < reach;) {
    const int at = across(left) < across(right) ? left-- : right++;
    if (std::abs(candidates[at].seen.centre[1] - centre[1]) > reach) continue;
    ++tried;
    const double gain = gain_of(track, candidates[at]);
    if (gain > 0) offers.push_back({at, gain});
    if (gain > kGoodGain) reach = std::min(reach, kReachOnceFound * size_of(track));
  }
  if (offers.size() > kMostOffers) {
    std::nth_element(offers.begin(), offers.begin() + kMostOffers, offers.end(),
                     [](const Offer& a, const Offer& b) { return a.gain > b.gain; });
    offers.resize(kMostOffers);
  }
  return offers;
}

std::vector<int> best_pairs(const std::vector<Track>& tracks,
                            const std::vector<TrackCandidate>& candidates) {
  std::vector<std::vector<Offer>> offers;
  offers.reserve(tracks.size());
  for (const Track& track : tracks) offers.push_back(offers_to(track, candidates));
  return assign(offers, static_cast<int>(candidates.size()));
}

// The least by which three quarters of the boxes miss their tracks in one direction, or else 0.
double common_miss(std::vector<double> misses) {
  if (misses.size() < 3) return 0;
  std::sort(misses.begin(), misses.end());
  const std::size_t quarter = (misses.size() - 1) / 4;
  return std::clamp(0.0, misses[quarter], misses[misses.size() - 1 - quarter]);
}

XY camera_move(const std::vector<Track>& tracks, const std::vector<TrackCandidate>& candidates,
               const std::vector<int>& pairs) {
  std::array<std::vector<double>, 2> misses;
  for (std::size_t at = 0; at < tracks.size(); ++at) {
    const Track& track = tracks[at];
    if (pairs[at] == kUnassigned || track.id == kUnconfirmed || track.missed_frames > 0) continue;
    for (const int xy : {0, 1})
      misses[xy].push_back(candidates[pairs[at]].seen.centre[xy] - track.motion.centre()[xy]);
  }
  return {common_miss(std::move(misses[0])), common_miss(std::move(misses[1]))};
}

}  // namespace

bool fits_closely(const Track& track, const TrackCandidate& candidate) {
  return track.motion.fit(candidate.seen) > 0 ||
         iou(track.last_box, candidate.seen.box) > kSamePlace;
}

std::vector<int> match(std::vector<Track>& tracks, std::vector<TrackCandidate>& candidates) {
  std::sort(candidates.begin(), candidates.end(),
            [](const TrackCandidate& a, const TrackCandidate& b) {
              return std::tuple(sort_key(a), a.position) < std::tuple(sort_key(b), b.position);
            });
  std::vector<int> pairs = best_pairs(tracks, candidates);
  const XY moved = camera_move(tracks, candidates, pairs);
  const double distance = std::hypot(moved[0], moved[1]);
  bool matters = false;
  for (Track& track : tracks) {
    track.motion.shift(moved);
    matters = matters || distance > kSlightMove * size_of(track);
  }
  if (matters) pairs = best_pairs(tracks, candidates);
  return pairs;
}

}  // namespace edgert
