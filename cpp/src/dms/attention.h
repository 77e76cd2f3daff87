// The second half of MediaPipe's attention mesh: it looks again at the lips and at each eye, in
// squares cut from the first half's feature map.
#pragma once

#include <array>

#include "dms/measures.h"
#include "dms/stage.h"

namespace edgert::dms {

constexpr int kFeatureSide = 48;
constexpr int kFeatureChannels = 32;

class FaceParts {
 public:
  // Throws ModelError unless the model has the parts' inputs and outputs.
  explicit FaceParts(Session session);

  // Moves the lips, lids and brows of `mesh`, which is `trunk`'s, and returns the two eyes.
  std::array<Eye, 2> refine(const Crop& trunk, Points& mesh) const;

 private:
  Session session_;
};

}  // namespace edgert::dms
