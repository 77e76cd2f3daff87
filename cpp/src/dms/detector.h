#pragma once

#include <optional>

#include "dms/stage.h"

namespace edgert::dms {

// Finds a face anywhere in a frame, with MediaPipe's short-range BlazeFace.
class Detector {
 public:
  Detector(const std::filesystem::path& path, const SessionOptions& options);

  // The region in which to run the mesh on the most certain face.
  std::optional<Region> find(const Frame& frame) const;

 private:
  Stage stage_;
};

}  // namespace edgert::dms
