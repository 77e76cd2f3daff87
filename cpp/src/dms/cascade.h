#pragma once

#include <optional>

#include "dms/eye_tracker.h"
#include "dms/face_models.h"

namespace edgert::dms {

// Detector, tracked mesh and eye model: from a frame to one face's points and signals. It reads no
// threshold, so recorded signals stay true under any others.
class Cascade {
 public:
  // Both arguments must outlive it.
  Cascade(const FaceModels& models, const MonitorOptions& options);

  // Fills the state's points and signals, and judges nothing.
  State observe(const Frame& frame, double now, TaskContext& context);

 private:
  struct Track {
    Points mesh;
    Region region;  // Around the mesh, for the next fit.
    Patch patch;    // The face, when the mesh was fitted.
    double time;
    bool settled;  // Whether the fit was made in nearly that region.
    Point drift;   // How far the mesh and the region have been carried since.
  };

  Box area_in(const Frame& frame) const;
  void measure_picture(const Frame& frame, const Box& area, Signals& signals);
  bool still_fits(const Patch& face, double now) const;
  // Each of these four updates track_. The first two return the face as this frame shows it.
  Patch carry_along(const Frame& frame);
  std::optional<Patch> follow(const Frame& frame, const Box& area, double now,
                              TaskContext& context);
  void search(const Frame& frame, const Box& area, double now, TaskContext& context);
  void fit_mesh(const Frame& frame, const Box& area, const Region& region, const Light& light,
                double now, TaskContext& context);

  const FaceModels& models_;
  const MonitorOptions& options_;
  EyeTracker eyes_;
  Sampler picture_sampler_{48, 48};
  Sampler face_sampler_{32, 32};
  std::optional<Patch> picture_;  // The frame before.
  std::optional<Track> track_;
  std::size_t failed_searches_ = 0;  // In a row.
};

}  // namespace edgert::dms
