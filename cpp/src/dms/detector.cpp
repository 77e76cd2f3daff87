#include "dms/detector.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "edgert/heads.h"

namespace edgert::dms {
namespace {

constexpr int kFineAnchors = 16 * 16 * 2;
constexpr double kInputSide = 128;
constexpr double kSameFaceIou = 0.3;
constexpr double kRegionScale = 1.5;
// The model needs a face about an eighth as wide as its window, so these find faces of 64 pixels.
constexpr double kTileSide = 448;
constexpr double kTileOverlap = 0.3;
constexpr double kMostTilesAcross = 4;

// Centre, size and the two eyes, in the detector's pixels.
using Face = std::array<double, 8>;

Point anchor_centre(int anchor) {
  const bool fine = anchor < kFineAnchors;
  const int cells = fine ? 16 : 8;
  const int cell = fine ? anchor / 2 : (anchor - kFineAnchors) / 6;
  const int row = cell / cells;
  return {(cell % cells + 0.5) * kInputSide / cells, (row + 0.5) * kInputSide / cells};
}

Face decode(const float* regressors, int anchor) {
  const float* raw = regressors + static_cast<std::ptrdiff_t>(anchor) * kValuesPerAnchor;
  const auto [x, y] = anchor_centre(anchor);
  return {raw[0] + x, raw[1] + y, raw[2], raw[3], raw[4] + x, raw[5] + y, raw[6] + x, raw[7] + y};
}

Box box_of(const Face& face) {
  return {face[0] - face[2] / 2, face[1] - face[3] / 2, face[0] + face[2] / 2,
          face[1] + face[3] / 2};
}

// Takes the most certain face out of `anchors`. Averaging the anchors that see it is steadier than
// taking the best alone.
Face take_best(std::vector<int>& anchors, const float* logits, const float* regressors) {
  const int best = *std::max_element(anchors.begin(), anchors.end(),
                                     [&](int a, int b) { return logits[a] < logits[b]; });
  const Box best_box = box_of(decode(regressors, best));
  Face sum{};
  double total = 0;
  std::vector<int> others;
  for (const int anchor : anchors) {
    const Face face = decode(regressors, anchor);
    if (anchor != best && !(iou(box_of(face), best_box) > kSameFaceIou)) {
      others.push_back(anchor);
      continue;
    }
    const double score = 1 / (1 + std::exp(-static_cast<double>(logits[anchor])));
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += score * face[i];
    total += score;
  }
  anchors = std::move(others);
  for (double& value : sum) value /= total;
  return sum;
}

// The centres of overlapping tiles that cover `from` to `to`.
std::vector<double> tile_centres(double from, double to, double side) {
  const double spare = to - from - side;
  if (spare <= 0) return {(from + to) / 2};
  const auto steps = static_cast<int>(std::ceil(spare / (side * (1 - kTileOverlap))));
  std::vector<double> centres;
  for (int i = 0; i <= steps; ++i) centres.push_back(from + side / 2 + spare * i / steps);
  return centres;
}

}  // namespace

std::vector<Region> find_faces(const Stage& detector, const Frame& frame, const Region& window,
                               const Light& light) {
  const Crop crop = detector.run(frame, window, light);
  const float* logits = crop.values("scores");
  std::vector<int> anchors;
  for (int anchor = 0; anchor < kAnchors; ++anchor) {
    if (logits[anchor] >= 0) anchors.push_back(anchor);  // A score of one half or more.
  }
  std::vector<Region> faces;
  while (!anchors.empty()) {
    const Face face = take_best(anchors, logits, crop.values("boxes"));
    const Region region = level_square(crop.to_frame.box_to_frame(box_of(face)), kRegionScale,
                                       crop.to_frame.to_frame({face[4], face[5]}),
                                       crop.to_frame.to_frame({face[6], face[7]}));
    if (std::isfinite(region.cx + region.cy + region.width + region.angle)) faces.push_back(region);
  }
  std::sort(faces.begin(), faces.end(),
            [](const Region& a, const Region& b) { return a.width > b.width; });
  return faces;
}

std::vector<Region> tiles_of(const Box& area) {
  const double longer = std::max(area.x2 - area.x1, area.y2 - area.y1);
  if (longer <= kTileSide) return {};
  const double side = std::max(kTileSide, longer / kMostTilesAcross);
  std::vector<Region> tiles;
  for (const double y : tile_centres(area.y1, area.y2, side)) {
    for (const double x : tile_centres(area.x1, area.x2, side)) tiles.push_back({x, y, side, side});
  }
  return tiles;
}

}  // namespace edgert::dms
