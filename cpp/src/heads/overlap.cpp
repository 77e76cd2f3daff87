#include "heads/overlap.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "edgert/heads.h"
#include "heads/candidate.h"

namespace edgert {
namespace {

using Polygon = std::vector<Point>;  // Convex, and clockwise on screen.

Polygon polygon_of(const Region& region) {
  const double cos = std::cos(region.angle / kDegreesPerRadian);
  const double sin = std::sin(region.angle / kDegreesPerRadian);
  Polygon corners{{-0.5, -0.5}, {0.5, -0.5}, {0.5, 0.5}, {-0.5, 0.5}};
  for (Point& corner : corners) {
    const double x = corner.x * region.width;
    const double y = corner.y * region.height;
    corner = {region.cx + x * cos - y * sin, region.cy + x * sin + y * cos};
  }
  return corners;
}

// Twice the area of a triangle, which is negative if it runs anticlockwise.
double turn_of(Point a, Point b, Point c) {
  return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

double polygon_area(const Polygon& shape) {
  double twice = 0;
  for (std::size_t i = 2; i < shape.size(); ++i) twice += turn_of(shape[0], shape[i - 1], shape[i]);
  return twice / 2;
}

// Cuts `shape` along each edge of `window` in turn.
Polygon common_part(Polygon shape, const Polygon& window) {
  for (std::size_t edge = 0; edge < window.size(); ++edge) {
    const Point from = window[edge];
    const Point to = window[(edge + 1) % window.size()];
    Polygon inside;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      const Point a = shape[i];
      const Point b = shape[(i + 1) % shape.size()];
      const double depth_a = turn_of(from, to, a);
      const double depth_b = turn_of(from, to, b);
      if (depth_a >= 0) inside.push_back(a);
      if ((depth_a >= 0) == (depth_b >= 0)) continue;
      const double share = depth_a / (depth_a - depth_b);
      inside.push_back({a.x + share * (b.x - a.x), a.y + share * (b.y - a.y)});
    }
    shape = std::move(inside);
  }
  return shape;
}

std::int64_t pixels_set(const MaskPatch& patch) {
  const auto* pixels = static_cast<const std::uint8_t*>(patch.pixels.data());
  return std::count_if(pixels, pixels + patch.pixels.size(), [](auto set) { return set != 0; });
}

}  // namespace

double box_overlap(const Detection& a, const Detection& b) {
  const Box ours = a.bounds();
  const Box theirs = b.bounds();
  // Equal boxes match even if they have no area.
  if (ours.x1 == theirs.x1 && ours.y1 == theirs.y1 && ours.x2 == theirs.x2 &&
      ours.y2 == theirs.y2 && a.angle == b.angle)
    return 1;
  const double upright = iou(ours, theirs);
  if (upright == 0 || (!a.angle && !b.angle)) return upright;
  const Polygon first = polygon_of(a.region());
  const Polygon second = polygon_of(b.region());
  const double both = polygon_area(common_part(first, second));
  const double either = polygon_area(first) + polygon_area(second) - both;
  return either > 0 ? both / either : 0;
}

PixelOverlap patch_overlap(const MaskPatch& a, const MaskPatch& b) {
  PixelOverlap overlap{0, pixels_set(a) + pixels_set(b)};
  if (a.pixels.size() == 0 || b.pixels.size() == 0) return overlap;
  const auto bottom = [](const MaskPatch& patch) { return patch.top + patch.pixels.shape()[0]; };
  const auto right = [](const MaskPatch& patch) { return patch.left + patch.pixels.shape()[1]; };
  const auto at = [](const MaskPatch& patch, std::int64_t x, std::int64_t y) {
    const auto* pixels = static_cast<const std::uint8_t*>(patch.pixels.data());
    return pixels[(y - patch.top) * patch.pixels.shape()[1] + x - patch.left] != 0;
  };
  const std::int64_t end_x = std::min(right(a), right(b));
  const std::int64_t end_y = std::min(bottom(a), bottom(b));
  for (std::int64_t y = std::max(a.top, b.top); y < end_y; ++y) {
    for (std::int64_t x = std::max(a.left, b.left); x < end_x; ++x)
      overlap.both += at(a, x, y) && at(b, x, y) ? 1 : 0;
  }
  overlap.either -= overlap.both;
  return overlap;
}

}  // namespace edgert
