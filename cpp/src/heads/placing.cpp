#include "heads/placing.h"

#include <algorithm>
#include <cmath>

namespace edgert {
namespace {

Detection placed(const Candidate& found, const Box& in_frame, const Transform& transform) {
  Detection detection{in_frame, static_cast<float>(found.score), found.index};
  detection.keypoints = found.keypoints;
  for (Keypoint& point : detection.keypoints) {
    const Point moved = transform.to_frame({point.x, point.y});
    point.x = moved.x;
    point.y = moved.y;
  }
  return detection;
}

// Whether the two axes differ in scale by no more than a letterbox's rounding to whole pixels.
bool keeps_shapes(double scale_x, double scale_y, Size frame) {
  constexpr double kMost = 0.02;
  const double shorter = std::min(frame.width, frame.height) / std::max(scale_x, scale_y);
  return std::abs(scale_x / scale_y - 1) <= std::min(1 / shorter, kMost);
}

}  // namespace

Detection placed_upright(const Candidate& found, const Transform& transform) {
  return placed(found, transform.box_to_frame(found.box), transform);
}

Detection placed_turned(const Candidate& found, const Transform& transform) {
  const std::array<double, 6>& matrix = transform.matrix();
  Point across{matrix[0], matrix[3]};  // Where a step along the tensor's x goes.
  Point down{matrix[1], matrix[4]};
  // YOLO26 does not bound its sizes. One below zero spans the same rectangle, as for upright boxes.
  double width = std::abs(found.box.x2 - found.box.x1);
  double height = std::abs(found.box.y2 - found.box.y1);
  const double scale_x = std::hypot(across.x, across.y);
  const double scale_y = std::hypot(down.x, down.y);
  if (keeps_shapes(scale_x, scale_y, transform.frame_size())) {
    width *= scale_x;
    height *= scale_y;
    across = {across.x / scale_x, across.y / scale_x};
    down = {down.x / scale_y, down.y / scale_y};
  }
  // A stretch makes a parallelogram. The rectangle keeps its longer sides' direction and length,
  // and its area.
  const auto mapped = [&](double x, double y) {
    return Point{across.x * x + down.x * y, across.y * x + down.y * y};
  };
  const Point along = mapped(std::cos(found.angle), std::sin(found.angle));
  const Point athwart = mapped(-std::sin(found.angle), std::cos(found.angle));
  const double growth = along.x * athwart.y - along.y * athwart.x;  // Negative in a mirror.
  const double along_scale = std::hypot(along.x, along.y);
  const double athwart_scale = std::hypot(athwart.x, athwart.y);
  const bool is_wide = width * along_scale >= height * athwart_scale;
  const double side = growth > 0 ? 1 : -1;
  const Point direction = is_wide ? along : Point{side * athwart.y, -side * athwart.x};
  width *= is_wide ? along_scale : std::abs(growth) / athwart_scale;
  height *= is_wide ? std::abs(growth) / along_scale : athwart_scale;
  const Point centre = transform.to_frame(centre_of(found.box));
  Detection detection = placed(found, box_around(centre.x, centre.y, width, height), transform);
  detection.angle = std::atan2(direction.y, direction.x) * kDegreesPerRadian;
  return detection;
}

Box clipped(const Box& box, Size frame) {
  const auto within = [](double value, int size) { return std::clamp<double>(value, 0, size); };
  return {within(box.x1, frame.width), within(box.y1, frame.height), within(box.x2, frame.width),
          within(box.y2, frame.height)};
}

}  // namespace edgert
