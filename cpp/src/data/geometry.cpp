#include "edgert/geometry.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert {

Region Region::from_box(const Box& box, double scale, bool square) {
  Region region{(box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2, (box.x2 - box.x1) * scale,
                (box.y2 - box.y1) * scale};
  region.validate();
  if (square) region.width = region.height = std::max(region.width, region.height);
  return region;
}

void Region::validate() const {
  constexpr double kLimit = 1e6;
  constexpr double kSmallestSide = 1e-6;
  for (const auto& [name, value] :
       {std::pair{"cx", cx}, std::pair{"cy", cy}, std::pair{"width", width},
        std::pair{"height", height}, std::pair{"angle", angle}}) {
    if (!(std::abs(value) <= kLimit)) {
      throw InvalidInput(concat("region: ", name, " is ", value,
                                ", but it must be a finite number between -1e6 and 1e6"));
    }
  }
  if (width < kSmallestSide || height < kSmallestSide) {
    throw InvalidInput(concat("region: the size is ", width, "x", height,
                              ", but the width and height must be above 0"));
  }
}

Point Transform::to_frame(Point in_tensor) const {
  const auto& [a, b, c, d, e, f] = matrix_;
  return {a * in_tensor.x + b * in_tensor.y + c, d * in_tensor.x + e * in_tensor.y + f};
}

Point Transform::to_tensor(Point in_frame) const {
  const auto& [a, b, c, d, e, f] = matrix_;
  const double x = in_frame.x - c;
  const double y = in_frame.y - f;
  const double determinant = a * e - b * d;
  return {(e * x - b * y) / determinant, (a * y - d * x) / determinant};
}

Box Transform::box_to_frame(const Box& in_tensor) const {
  const Point p = to_frame({in_tensor.x1, in_tensor.y1});
  const Point q = to_frame({in_tensor.x2, in_tensor.y1});
  const Point r = to_frame({in_tensor.x1, in_tensor.y2});
  const Point s = to_frame({in_tensor.x2, in_tensor.y2});
  return {std::min({p.x, q.x, r.x, s.x}), std::min({p.y, q.y, r.y, s.y}),
          std::max({p.x, q.x, r.x, s.x}), std::max({p.y, q.y, r.y, s.y})};
}

}  // namespace edgert
