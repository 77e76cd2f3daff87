#pragma once

#include <optional>
#include <vector>

#include "dms/detector.h"
#include "dms/measures.h"
#include "dms/seat.h"

namespace edgert::dms {

// Tells an empty seat from a driver whose face is out of the mesh's reach.
class Occupancy {
 public:
  void saw_face(const Region& face, const Pose& pose, const Patch& middle, double now);
  // Fills `seat_empty`, or else where the head points. `heads` are the search's.
  void saw_no_face(const Frame& frame, const Seat& seat, const std::vector<Sighting>& heads,
                   Signals& signals);

 private:
  struct Head {
    Region region;
    Patch middle;
    double time;
  };

  // Whether the head shows in this frame. It moves head_ there.
  bool find_head(const Frame& frame, const Seat& seat, const std::vector<Sighting>& heads,
                 double now);

  Sampler sampler_{32, 32};
  std::optional<Head> head_;  // As it was last seen. Unset once the seat has stayed empty.
  Pose pose_;                 // The last face's.
};

}  // namespace edgert::dms
