// Finds faces with MediaPipe's short-range BlazeFace.
#pragma once

#include <vector>

#include "dms/face_models.h"

namespace edgert::dms {

struct Sighting {
  Region region;  // In which to run the mesh.
  double score;   // A probability.
};

// The faces in the square `window` that reach `min_score`. The largest is first.
std::vector<Sighting> find_faces(const Stage& detector, const Frame& frame, const Region& window,
                                 const Light& light, double min_score);

// Windows in which to look for a face that is too small to be found in the whole of `area`.
std::vector<Region> tiles_of(const Box& area);

}  // namespace edgert::dms
