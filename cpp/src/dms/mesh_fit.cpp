#include "dms/mesh_fit.h"

#include <algorithm>
#include <cmath>

namespace edgert::dms {
namespace {

constexpr double kUnsettled = 0.03;  // The region's movement in one fit, as a share of its side.

bool all_finite(const Points& points) {
  return std::all_of(points.begin(), points.end(), [](const Landmark& point) {
    return std::isfinite(point.x + point.y + point.z);
  });
}

}  // namespace

std::optional<MeshFit> fit_mesh(const FaceModels& models, const Frame& frame, const Region& region,
                                const Light& light, TaskContext& context) {
  const Crop crop = context.timed("mesh", [&] { return models.mesh.run(frame, region, light); });
  MeshFit fit{crop.landmarks("landmarks", kMeshPoints), {}, *crop.values("presence"), {}, false};
  if (!(fit.presence > 0) || !all_finite(fit.mesh)) return std::nullopt;
  if (models.parts) {
    fit.eyes = context.timed("eyes", [&] { return models.parts->refine(crop, fit.mesh); });
    if (!all_finite(fit.mesh)) return std::nullopt;
  }
  const Region& next = fit.region =
      level_square(bounds(fit.mesh), kFaceRegionScale, flat(fit.mesh[kLeftEyeOuter]),
                   flat(fit.mesh[kRightEyeOuter]));
  fit.settled = std::hypot(next.cx - region.cx, next.cy - region.cy, next.width - region.width) <
                kUnsettled * next.width;
  return fit;
}

Region middle_of(Region face) {
  face.width *= 0.7 / kFaceRegionScale;
  face.height *= 0.85 / kFaceRegionScale;
  return face;
}

}  // namespace edgert::dms
