// One run of the face mesh, of either kind.
#pragma once

#include <array>
#include <optional>

#include "dms/face_models.h"
#include "dms/measures.h"

namespace edgert::dms {

constexpr double kFaceRegionScale = 1.5;

struct MeshFit {
  Points mesh;
  std::optional<std::array<Eye, 2>> eyes;  // Left and right. Only the attention mesh gives them.
  double presence;                         // A logit.
  Region region;                           // Around the mesh, for the next fit.
  bool settled;                            // Whether the fit was made in nearly that region.
};

// Unset if `region` holds no face.
std::optional<MeshFit> fit_mesh(const FaceModels& models, const Frame& frame, const Region& region,
                                const Light& light, TaskContext& context);

// A bright window beside the face must not set its levels, nor a passing tree count as change.
Region middle_of(Region face);

inline bool holds(const Box& area, const Region& face) {
  return area.x1 <= face.cx && face.cx <= area.x2 && area.y1 <= face.cy && face.cy <= area.y2;
}

}  // namespace edgert::dms
