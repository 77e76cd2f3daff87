// From a frame's pixels to a grid of values that covers the input tensor at any resolution.
#pragma once

#include <algorithm>
#include <cstdint>

#include "edgert/geometry.h"

namespace edgert {

// The four cells around a point, as offsets in a grid, for bilinear interpolation.
struct Neighbours {
  std::int64_t top_left;
  std::int64_t top_right;
  std::int64_t bottom_left;
  std::int64_t bottom_right;
  float right;  // The weights of the right and the bottom ones.
  float down;

  // The cells lie `step` floats apart.
  float blend(const float* values, std::int64_t step) const {
    const float top = values[top_left * step] * (1 - right) + values[top_right * step] * right;
    const float bottom =
        values[bottom_left * step] * (1 - right) + values[bottom_right * step] * right;
    return top * (1 - down) + bottom * down;
  }
};

class GridMap {
 public:
  GridMap(const Transform& transform, std::int64_t width, std::int64_t height)
      : width_(width), height_(height) {
    const auto in_grid = [&](double x, double y) {
      const Point point = transform.to_tensor({x, y});
      return Point{point.x * static_cast<double>(width) / transform.tensor_size().width,
                   point.y * static_cast<double>(height) / transform.tensor_size().height};
    };
    origin_ = in_grid(0.5, 0.5);
    across_ = {in_grid(1.5, 0.5).x - origin_.x, in_grid(1.5, 0.5).y - origin_.y};
    down_ = {in_grid(0.5, 1.5).x - origin_.x, in_grid(0.5, 1.5).y - origin_.y};
  }

  // The centre of a frame's pixel, in cells.
  Point at(int x, int y) const {
    return {origin_.x + y * down_.x + x * across_.x, origin_.y + y * down_.y + x * across_.y};
  }

  bool holds(Point point) const {
    return point.x >= 0 && point.y >= 0 && point.x < static_cast<double>(width_) &&
           point.y < static_cast<double>(height_);
  }

  // These take a point that the grid holds.
  std::int64_t nearest(Point point) const {
    return static_cast<std::int64_t>(point.y) * width_ + static_cast<std::int64_t>(point.x);
  }

  Neighbours around(Point point) const {
    const double u = std::max(point.x - 0.5, 0.0);
    const double v = std::max(point.y - 0.5, 0.0);
    const auto column = static_cast<std::int64_t>(u);
    const auto row = static_cast<std::int64_t>(v);
    const std::int64_t first = row * width_ + column;
    const std::int64_t right = column + 1 < width_ ? 1 : 0;
    const std::int64_t below = row + 1 < height_ ? width_ : 0;
    return {first,
            first + right,
            first + below,
            first + below + right,
            static_cast<float>(u - static_cast<double>(column)),
            static_cast<float>(v - static_cast<double>(row))};
  }

 private:
  std::int64_t width_;
  std::int64_t height_;
  Point origin_;
  Point across_;
  Point down_;
};

}  // namespace edgert
