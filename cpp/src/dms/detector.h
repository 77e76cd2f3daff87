// Finds faces with MediaPipe's short-range BlazeFace.
#pragma once

#include <vector>

#include "dms/face_models.h"

namespace edgert::dms {

// The regions in which to run the mesh, for the faces in the square `window`. The largest is first.
std::vector<Region> find_faces(const Stage& detector, const Frame& frame, const Region& window,
                               const Light& light);

// Windows in which to look for a face that is too small to be found in the whole of `area`.
std::vector<Region> tiles_of(const Box& area);

}  // namespace edgert::dms
