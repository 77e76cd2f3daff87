#include "dms/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace edgert::dms {
namespace {

// The detector's scores: for a face, and for what may be the top or the side of a head.
constexpr double kFaceScore = 0.5;
constexpr double kHeadScore = 0.35;
constexpr int kMostFirstFits = 3;

// The mesh also fits a face the wrong way up, and the detector finds one, but both are less sure of
// it. A way up has the merit of the mesh's logit, plus the detector's by this weight...
constexpr double kDetectorWeight = 6;
constexpr double kUprightMerit = 5;       // ...plus this, since most cameras are upright.
constexpr double kLeastTurnedMerit = 12;  // What a turned face needs at all.
constexpr double kSureMerit = 25;
constexpr double kSureMargin = 8;
constexpr double kCloseUpScale = 2;

double logit_of(double score) { return std::log(score / std::max(1 - score, 1e-3)); }

}  // namespace

Search::Found Search::operator()(const Frame& frame, const Box& area, const Seat& seat,
                                 TaskContext& context) {
  Found found;
  for (const Region& window : windows(area, seat)) {
    const Light light = sampler_(frame, window).light();
    const std::vector<Sighting> sightings = context.timed("detector", [&] {
      return find_faces(models_.detector, frame, window, light,
                        seat.known() ? kHeadScore : kFaceScore);
    });
    for (const Sighting& seen : sightings) {
      if (!holds(area, seen.region) || !seat.admits(seen.region)) continue;
      if (seat.known()) found.heads.push_back(seen);
      if (seen.score < kFaceScore) continue;
      Found face = seat.known() ? Found{settle(frame, seen.region, context), {}, true}
                                : best_way_up(frame, seen.region, context);
      if (!face.face || !holds(area, face.face->region) || !seat.admits(face.face->region))
        continue;
      if (!seat.allows_tilt(face.face->region)) continue;
      failures_ = 0;
      return face;
    }
  }
  ++failures_;
  return found;
}

// The whole area comes first, and is in every search. Once a search has failed, the further windows
// take turns.
std::vector<Region> Search::windows(const Box& area, const Seat& seat) const {
  Region whole = Region::from_box(area, 1, /*square=*/true);
  whole.angle = seat.turn();
  std::vector<Region> always{whole};
  // Without an area, a small face is more likely a passenger's than the driver's.
  std::vector<Region> further = options_.search_area ? tiles_of(area) : std::vector<Region>();
  if (seat.known()) return {whole, seat.surroundings()};
  const std::size_t upright = further.size();
  for (const double turn : {180, 90, -90}) {
    further.push_back({whole.cx, whole.cy, whole.width, whole.height, turn});
    for (std::size_t tile = 0; tile < upright; ++tile) {
      further.push_back(further[tile]);
      further.back().angle = turn;
    }
  }
  if (failures_ == 0) {
    always.insert(always.end(), further.begin(), further.end());
    return always;
  }
  const auto turned = further.begin() + static_cast<std::ptrdiff_t>(upright);
  if (options_.full) {
    always.insert(always.end(), further.begin(), turned);
  } else if (upright > 0) {
    always.push_back(further[failures_ % upright]);
  }
  always.push_back(further[upright + failures_ % (further.size() - upright)]);
  return always;
}

// The detector's region is rough, above all on a turned head, and the first fit shows it.
std::optional<MeshFit> Search::settle(const Frame& frame, const Region& face,
                                      TaskContext& context) const {
  const Light light = sampler_(frame, middle_of(face)).light();
  std::optional<MeshFit> fit = fit_mesh(models_, frame, face, light, context);
  for (int count = 1; fit && (count == 1 || !fit->settled) && count < kMostFirstFits; ++count)
    fit = fit_mesh(models_, frame, fit->region, light, context);
  return fit;
}

Search::Found Search::best_way_up(const Frame& frame, const Region& face,
                                  TaskContext& context) const {
  const double side = kCloseUpScale * face.width;
  const Light light = sampler_(frame, {face.cx, face.cy, side, side}).light();
  std::vector<Sighting> ways;
  for (const double turn : {0, 180, 90, -90}) {
    const std::vector<Sighting> sightings = context.timed("detector", [&] {
      return find_faces(models_.detector, frame, {face.cx, face.cy, side, side, turn}, light,
                        kFaceScore);
    });
    const auto same = std::find_if(sightings.begin(), sightings.end(), [&](const Sighting& seen) {
      return std::hypot(seen.region.cx - face.cx, seen.region.cy - face.cy) < face.width / 3;
    });
    if (same != sightings.end()) ways.push_back(*same);
  }
  if (ways.empty()) ways.push_back({face, kFaceScore});
  const auto prior = [](const Sighting& way) {
    const bool upright = std::abs(way.region.angle) < kMostTiltDegrees;
    return kDetectorWeight * logit_of(way.score) + (upright ? kUprightMerit : 0);
  };
  std::stable_sort(ways.begin(), ways.end(),
                   [&](const Sighting& a, const Sighting& b) { return prior(a) > prior(b); });

  Found best;
  double best_merit = 0;
  double margin = kSureMargin;
  for (const Sighting& way : ways) {
    if (best.face &&
        std::abs(wrapped(way.region.angle - best.face->region.angle)) < kMostTiltDegrees)
      continue;
    if (best_merit >= kSureMerit && prior(way) + kSureMargin < prior(ways[0])) break;
    std::optional<MeshFit> fit = settle(frame, way.region, context);
    if (!fit) continue;
    const double merit = fit->presence + prior({fit->region, way.score});
    if (std::abs(fit->region.angle) >= kMostTiltDegrees && merit < kLeastTurnedMerit) continue;
    if (best.face) margin = std::min(margin, std::abs(merit - best_merit));
    if (best.face && merit <= best_merit) continue;
    best.face = std::move(fit);
    best_merit = merit;
  }
  best.sure = best_merit >= kSureMerit && margin >= kSureMargin;
  return best;
}

}  // namespace edgert::dms
