// What a decoder finds, before suppression and in the input tensor's coordinates.
#pragma once

#include <cmath>
#include <vector>

#include "edgert/answer.h"

namespace edgert {

inline constexpr double kDegreesPerRadian = 57.29577951308232;

struct Candidate {
  Box box;  // Before it is turned.
  double score = 0;
  int index = 0;
  double angle = 0;  // Radians.
  std::vector<Keypoint> keypoints;
  std::vector<float> coefficients;  // Of its mask.

  Candidate(const Box& found, double its_score, int its_class)
      : box(found), score(its_score), index(its_class) {}
};

using Candidates = std::vector<Candidate>;

inline Box box_around(double x, double y, double width, double height) {
  return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
}

inline bool is_finite(const Box& box) { return std::isfinite(box.x1 + box.y1 + box.x2 + box.y2); }

inline Point centre_of(const Box& box) { return {(box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2}; }

}  // namespace edgert
