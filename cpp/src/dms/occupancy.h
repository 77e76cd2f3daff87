#pragma once

#include <optional>

#include "dms/detector.h"
#include "dms/measures.h"
#include "dms/seat.h"

namespace edgert::dms {

// Tells an empty seat from a driver whose face is out of the mesh's reach.
class Occupancy {
 public:
  void saw_face(const Region& face, const Pose& pose, const Patch& middle);
  // Fills `seat_empty`, or else where the head points. `head` is the search's.
  void saw_no_face(const Frame& frame, const Seat& seat, const std::optional<Sighting>& head,
                   Signals& signals);

 private:
  struct Head {
    Region region;
    Patch middle;
  };

  Sampler sampler_{32, 32};
  std::optional<Head> head_;  // As it was last seen. Unset once the seat is empty.
  Pose pose_;                 // The last face's.
};

}  // namespace edgert::dms
