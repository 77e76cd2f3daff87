#pragma once

#include <optional>

#include "dms/eye_tracker.h"
#include "dms/occupancy.h"
#include "dms/picture.h"
#include "dms/search.h"

namespace edgert::dms {

// From a frame to the driver's points and signals. It reads no threshold, so recorded signals stay
// true under any others.
class Cascade {
 public:
  // Both arguments must outlive it.
  Cascade(const FaceModels& models, const MonitorOptions& options);

  // Fills the state's points and signals, and judges nothing.
  State observe(const Frame& frame, double now, TaskContext& context);

 private:
  struct Track {
    MeshFit fit;  // Its mesh and its region are carried along with the face.
    Patch patch;  // The face, when the mesh was fitted.
    double time;
    Point drift;  // How far it has been carried since.
  };

  Box area_in(const Frame& frame) const;
  // These three update track_, and return the face as this frame shows it.
  std::optional<Patch> follow(const Frame& frame, const Box& area, double now,
                              TaskContext& context);
  Patch carry_along(const Frame& frame);
  Patch start_track(const Frame& frame, MeshFit fit, double now);
  bool still_fits(const Frame& frame, const Patch& face, double now) const;
  void watch_seat(const Frame& frame, const Box& area, State& state, TaskContext& context);
  void check_way_up(const Frame& frame, double now, TaskContext& context);
  void measure_face(const Frame& frame, const Patch& face, State& state, TaskContext& context);

  const FaceModels& models_;
  const MonitorOptions& options_;
  PictureWatch picture_;
  Search search_;
  Seat seat_;
  Occupancy occupancy_;
  EyeTracker eyes_;
  Sampler face_sampler_{32, 32};
  Size frame_size_;
  std::optional<Track> track_;
  std::optional<double> doubted_;  // When the way up was last checked, until it is sure.
};

}  // namespace edgert::dms
