#pragma once

#include <optional>
#include <vector>

#include "dms/detector.h"
#include "dms/mesh_fit.h"
#include "dms/seat.h"

namespace edgert::dms {

// Looks for the driver while no face is being followed.
class Search {
 public:
  struct Found {
    std::optional<MeshFit> face;
    std::vector<Sighting> heads;  // Without a face: what may be a head in a known seat.
    bool sure = false;            // Of which way up the face is.
  };

  // Both arguments must outlive it.
  Search(const FaceModels& models, const MonitorOptions& options)
      : models_(models), options_(options) {}

  Found operator()(const Frame& frame, const Box& area, const Seat& seat, TaskContext& context);
  // Fits the face that is about in `face`, however the camera is turned.
  Found best_way_up(const Frame& frame, const Region& face, TaskContext& context) const;

 private:
  std::vector<Region> windows(const Box& area, const Seat& seat) const;
  std::optional<MeshFit> settle(const Frame& frame, const Region& face, TaskContext& context) const;

  const FaceModels& models_;
  const MonitorOptions& options_;
  Sampler sampler_{32, 32};
  std::size_t failures_ = 0;  // In a row.
};

}  // namespace edgert::dms
