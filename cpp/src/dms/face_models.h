// The models of the cascade: their files, and the outputs that they must have.
#pragma once

#include <filesystem>
#include <optional>

#include "dms/attention.h"
#include "dms/stage.h"

namespace edgert::dms {

constexpr int kAnchors = 896;
constexpr int kValuesPerAnchor = 16;
constexpr int kEyeAndBrowPoints = 71;

// Copies share the sessions, and may run at once.
struct FaceModels {
  Stage detector;
  Stage mesh;                      // The attention mesh's trunk, or the plain mesh.
  std::optional<FaceParts> parts;  // With the first...
  std::optional<Stage> eye;        // ...and with the second.
};

FaceModels load_face_models(const std::filesystem::path& folder, const SessionOptions& options);

}  // namespace edgert::dms
