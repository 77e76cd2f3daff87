#pragma once

#include <optional>

#include "dms/detector.h"
#include "dms/stage.h"

namespace edgert::dms {

// Detector, tracked mesh and eye model: from a frame to the points of one face.
class Cascade {
 public:
  Cascade(const std::filesystem::path& models, const SessionOptions& options);

  // Fills the state's points, and judges nothing.
  State observe(const Frame& frame, TaskContext& context);
  void reset() { tracked_.reset(); }

 private:
  // Empty if there is no face in the region.
  std::vector<Landmark> fit_mesh(const Frame& frame, const Region& region,
                                 TaskContext& context) const;
  Eye fit_eye(const Frame& frame, const Landmark& left_corner, const Landmark& right_corner,
              bool mirror, TaskContext& context) const;

  Detector detector_;
  Stage mesh_;
  Stage eye_;
  std::optional<Region> tracked_;  // Where the face was in the frame before.
};

}  // namespace edgert::dms
