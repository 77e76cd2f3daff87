#include "dms/cascade.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace edgert::dms {
namespace {

constexpr int kMeshPoints = 468;
constexpr int kEyeAndBrowPoints = 71;
constexpr int kLidPoints = 16;
constexpr int kIrisPoints = 5;
constexpr double kFaceRegionScale = 1.5;
constexpr double kEyeRegionScale = 2.3;

// The mesh's eye corners, left and right as the image shows them.
constexpr int kLeftEyeOuter = 33;
constexpr int kLeftEyeInner = 133;
constexpr int kRightEyeInner = 362;
constexpr int kRightEyeOuter = 263;

Point flat(const Landmark& point) { return {point.x, point.y}; }

Box bounds(const std::vector<Landmark>& points) {
  Box box{points[0].x, points[0].y, points[0].x, points[0].y};
  for (const Landmark& point : points) {
    box = {std::min<double>(box.x1, point.x), std::min<double>(box.y1, point.y),
           std::max<double>(box.x2, point.x), std::max<double>(box.y2, point.y)};
  }
  return box;
}

// Soukupova and Cech's eye aspect ratio.
double aspect_ratio(const std::vector<Landmark>& lids) {
  const auto gap = [&](int a, int b) {
    return std::hypot(lids[a].x - lids[b].x, lids[a].y - lids[b].y);
  };
  return (gap(11, 3) + gap(13, 5)) / (2.0 * gap(0, 8));
}

}  // namespace

Cascade::Cascade(const std::filesystem::path& models, const SessionOptions& options)
    : detector_(models / "face_detector.onnx", options),
      mesh_(models / "face_mesh.onnx", options,
            {{"landmarks", std::size_t{3} * kMeshPoints}, {"presence", 1}}),
      eye_(models / "eye.onnx", options,
           {{"contour", std::size_t{3} * kEyeAndBrowPoints},
            {"iris", std::size_t{3} * kIrisPoints}}) {}

State Cascade::observe(const Frame& frame, TaskContext& context) {
  State state;
  std::vector<Landmark>& mesh = state.landmarks;
  if (const auto region = std::exchange(tracked_, std::nullopt))
    mesh = fit_mesh(frame, *region, context);
  if (mesh.empty()) {
    const auto region = context.timed("detector", [&] { return detector_.find(frame); });
    if (region) mesh = fit_mesh(frame, *region, context);
  }
  if (mesh.empty()) return state;

  state.face = true;
  state.box = bounds(mesh);
  // The eye model knows one eye only; the other is shown to it in a mirror.
  state.left_eye = fit_eye(frame, mesh[kLeftEyeOuter], mesh[kLeftEyeInner], false, context);
  state.right_eye = fit_eye(frame, mesh[kRightEyeInner], mesh[kRightEyeOuter], true, context);
  tracked_ = level_square(*state.box, kFaceRegionScale, flat(mesh[kLeftEyeOuter]),
                          flat(mesh[kRightEyeOuter]));
  return state;
}

std::vector<Landmark> Cascade::fit_mesh(const Frame& frame, const Region& region,
                                        TaskContext& context) const {
  const Crop crop = context.timed("mesh", [&] { return mesh_.run(frame, region); });
  const bool present = *crop.values("presence") > 0;  // A logit.
  return present ? crop.landmarks("landmarks", kMeshPoints) : std::vector<Landmark>();
}

Eye Cascade::fit_eye(const Frame& frame, const Landmark& left_corner, const Landmark& right_corner,
                     bool mirror, TaskContext& context) const {
  Region region = level_square(bounds({left_corner, right_corner}), kEyeRegionScale,
                               flat(left_corner), flat(right_corner));
  region.mirror = mirror;
  const Crop crop = context.timed("eyes", [&] { return eye_.run(frame, region); });
  Eye eye{crop.landmarks("contour", kLidPoints), crop.landmarks("iris", kIrisPoints)};
  eye.aspect_ratio = aspect_ratio(eye.contour);
  return eye;
}

}  // namespace edgert::dms
