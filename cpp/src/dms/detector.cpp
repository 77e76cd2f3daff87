#include "dms/detector.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "edgert/head.h"

namespace edgert::dms {
namespace {

constexpr double kRegionScale = 1.5;
// The model needs a face about an eighth as wide as its window, so these find faces of 64 pixels.
constexpr double kTileSide = 448;
constexpr double kTileOverlap = 0.3;
constexpr double kMostTilesAcross = 4;

// Unclipped, since a face may reach past the frame. The first two keypoints are its eyes.
std::vector<Detection> decode_faces(const Crop& crop, double min_score) {
  ModelOutline model;
  model.image_size = crop.to_frame.tensor_size();
  NamedTensors outputs;
  // A compiled model may give the same values in another shape.
  for (const auto& [name, width] : {std::pair{"scores", 1}, std::pair{"boxes", kValuesPerAnchor}}) {
    const Shape shape{1, kAnchors, width};
    model.outputs.push_back({name, DType::kFloat32, shape, {}});
    outputs.push_back({name, {DType::kFloat32, shape, find_tensor(crop.outputs, name).data()}});
  }
  HeadOptions words;
  words.format = BoxFormat::kBlazeface;
  words.min_score = min_score;
  words.clip = false;
  return std::get<Detections>(Head(model, words)(outputs, crop.to_frame)).items;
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

std::vector<Sighting> find_faces(const Stage& detector, const Frame& frame, const Region& window,
                                 const Light& light, double min_score) {
  std::vector<Sighting> faces;
  for (const Detection& face : decode_faces(detector.run(frame, window, light), min_score)) {
    const Keypoint& left = face.keypoints[0];
    const Keypoint& right = face.keypoints[1];
    const Region region =
        level_square(face.box, kRegionScale, {left.x, left.y}, {right.x, right.y});
    if (std::isfinite(region.cx + region.cy + region.width + region.angle))
      faces.push_back({region, face.score});
  }
  std::sort(faces.begin(), faces.end(),
            [](const Sighting& a, const Sighting& b) { return a.region.width > b.region.width; });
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
