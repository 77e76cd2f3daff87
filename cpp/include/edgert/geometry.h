#pragma once

#include <array>

#include "edgert/api.h"

namespace edgert {

// Coordinates are continuous and in the picture as it is shown: y down, pixel centres at +0.5.
struct Point {
  double x = 0;
  double y = 0;
};

struct Size {
  int width = 0;
  int height = 0;
};

struct Box {
  double x1 = 0;
  double y1 = 0;
  double x2 = 0;
  double y2 = 0;
};

// A rectangle of a frame, which may be turned and may reach past the frame's edges.
struct EDGERT_API Region {
  double cx = 0;
  double cy = 0;
  double width = 0;
  double height = 0;
  double angle = 0;     // Degrees. Positive turns +x toward +y: clockwise on screen.
  bool mirror = false;  // Flips the output left to right.

  // The box grown about its centre by `scale`; `square` first extends its shorter side.
  static Region from_box(const Box& box, double scale = 1, bool square = false);

  // Throws InvalidInput unless every value is finite and within a million, and the size positive.
  void validate() const;
};

// The affine map between a tensor's coordinates and its frame's.
class EDGERT_API Transform {
 public:
  // {a, b, c, d, e, f}: frame x = a*u + b*v + c and frame y = d*u + e*v + f.
  Transform(const std::array<double, 6>& matrix, Size tensor_size, Size frame_size)
      : matrix_(matrix), tensor_size_(tensor_size), frame_size_(frame_size) {}

  const std::array<double, 6>& matrix() const { return matrix_; }
  Size tensor_size() const { return tensor_size_; }
  Size frame_size() const { return frame_size_; }

  Point to_frame(Point in_tensor) const;
  Point to_tensor(Point in_frame) const;
  // The upright box around the four mapped corners. It is not clipped to the frame.
  Box box_to_frame(const Box& in_tensor) const;

 private:
  std::array<double, 6> matrix_;
  Size tensor_size_;
  Size frame_size_;
};

}  // namespace edgert
