// The three models of the cascade: their files, and the outputs that they must have.
#pragma once

#include <filesystem>

#include "dms/stage.h"

namespace edgert::dms {

constexpr int kAnchors = 896;
constexpr int kValuesPerAnchor = 16;
constexpr int kMeshPoints = 468;
constexpr int kEyeAndBrowPoints = 71;
constexpr int kIrisPoints = 5;

// Copies share the sessions, and may run at once.
struct FaceModels {
  Stage detector;
  Stage mesh;
  Stage eye;
};

FaceModels load_face_models(const std::filesystem::path& folder, const SessionOptions& options);

}  // namespace edgert::dms
