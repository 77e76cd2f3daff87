#include "dms/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "edgert/error.h"

namespace edgert::dms {
namespace {

constexpr int kPartSide = 16;
constexpr double kPartScale = 1.5;
constexpr double kPixelsPerFeature = 4;
constexpr int kPartCells = kPartSide * kPartSide;
constexpr int kFeatureCells = kFeatureSide * kFeatureSide;

struct FacePart {
  std::string name;
  std::string iris;  // Empty for the lips.
  int from;          // The two points of the mesh that are level in the part's square.
  int to;
  std::vector<int> points;  // Which point of the mesh each row of the output replaces.

  std::string input() const { return name + "_features"; }
};

// The numbers are those that the model's file stores.
const std::array<FacePart, 3>& face_parts() {
  static const std::array<FacePart, 3> parts{{
      {"left_eye",
       "left_iris",
       kLeftEyeOuter,
       kLeftEyeInner,
       {33,  7,   163, 144, 145, 153, 154, 155, 133, 246, 161, 160, 159, 158, 157, 173, 130, 25,
        110, 24,  23,  22,  26,  112, 243, 247, 30,  29,  27,  28,  56,  190, 226, 31,  228, 229,
        230, 231, 232, 233, 244, 113, 225, 224, 223, 222, 221, 189, 35,  124, 46,  53,  52,  65,
        143, 111, 117, 118, 119, 120, 121, 128, 245, 156, 70,  63,  105, 66,  107, 55,  193}},
      {"right_eye",
       "right_iris",
       kRightEyeInner,
       kRightEyeOuter,
       {263, 249, 390, 373, 374, 380, 381, 382, 362, 466, 388, 387, 386, 385, 384, 398, 359, 255,
        339, 254, 253, 252, 256, 341, 463, 467, 260, 259, 257, 258, 286, 414, 446, 261, 448, 449,
        450, 451, 452, 453, 464, 342, 445, 444, 443, 442, 441, 413, 265, 353, 276, 283, 282, 295,
        372, 340, 346, 347, 348, 349, 350, 357, 465, 383, 300, 293, 334, 296, 336, 285, 417}},
      {"lips", "", 61, 291, {61,  146, 91,  181, 84,  17,  314, 405, 321, 375, 291, 185, 40,  39,
                             37,  0,   267, 269, 270, 409, 78,  95,  88,  178, 87,  14,  317, 402,
                             318, 324, 308, 191, 80,  81,  82,  13,  312, 311, 310, 415, 76,  77,
                             90,  180, 85,  16,  315, 404, 320, 307, 306, 184, 74,  73,  72,  11,
                             302, 303, 304, 408, 62,  96,  89,  179, 86,  15,  316, 403, 319, 325,
                             292, 183, 42,  41,  38,  12,  268, 271, 272, 407}},
  }};
  return parts;
}

// A part's square, in cells of the feature map. It is stretched to the part, and so is not square
// there.
struct PartWindow {
  Point corner;
  Point across;  // One of its own cells to the right...
  Point down;    // ...and one down.

  Point at(double u, double v) const {
    return {corner.x + u * across.x + v * down.x, corner.y + u * across.y + v * down.y};
  }
};

PartWindow window_of(const FacePart& part, const float* landmarks) {
  const auto point = [&](std::ptrdiff_t index) {
    return Point{landmarks[3 * index] / kPixelsPerFeature,
                 landmarks[3 * index + 1] / kPixelsPerFeature};
  };
  const double angle =
      std::atan2(point(part.to).y - point(part.from).y, point(part.to).x - point(part.from).x);
  const double cos = std::cos(angle);
  const double sin = std::sin(angle);
  constexpr double kFar = std::numeric_limits<double>::infinity();
  Box level{kFar, kFar, -kFar, -kFar};
  for (const int index : part.points) {
    const auto [x, y] = point(index);
    const double s = x * cos + y * sin;
    const double t = y * cos - x * sin;
    level = {std::min(level.x1, s), std::min(level.y1, t), std::max(level.x2, s),
             std::max(level.y2, t)};
  }
  const Region grown{(level.x1 + level.x2) / 2, (level.y1 + level.y2) / 2,
                     kPartScale * (level.x2 - level.x1), kPartScale * (level.y2 - level.y1)};
  const double left = grown.cx - grown.width / 2;
  const double top = grown.cy - grown.height / 2;
  return {{left * cos - top * sin, left * sin + top * cos},
          {cos * grown.width / kPartSide, sin * grown.width / kPartSide},
          {-sin * grown.height / kPartSide, cos * grown.height / kPartSide}};
}

// Bilinear, and exactly zero wherever the map is left, as in training.
Tensor cut_out(const float* features, const PartWindow& window) {
  struct Tap {
    int cell = 0;
    std::array<float, 4> weights{};
  };
  std::array<Tap, kPartCells> taps;
  constexpr int kLast = kFeatureSide - 1;
  for (int v = 0; v < kPartSide; ++v) {
    for (int u = 0; u < kPartSide; ++u) {
      const Point centre = window.at(u + 0.5, v + 0.5);
      const double x = centre.x - 0.5;
      const double y = centre.y - 0.5;
      if (!(x >= 0 && x <= kLast && y >= 0 && y <= kLast)) continue;
      const int column = std::min(static_cast<int>(x), kLast - 1);
      const int row = std::min(static_cast<int>(y), kLast - 1);
      const auto dx = static_cast<float>(x - column);
      const auto dy = static_cast<float>(y - row);
      taps[v * kPartSide + u] = {row * kFeatureSide + column,
                                 {(1 - dx) * (1 - dy), dx * (1 - dy), (1 - dx) * dy, dx * dy}};
    }
  }
  Tensor square(DType::kFloat32, {1, kFeatureChannels, kPartSide, kPartSide});
  float* to = square.floats();
  for (int channel = 0; channel < kFeatureChannels; ++channel, features += kFeatureCells) {
    for (const auto& [cell, weights] : taps) {
      const float* from = features + cell;
      *to++ = weights[0] * from[0] + weights[1] * from[1] + weights[2] * from[kFeatureSide] +
              weights[3] * from[kFeatureSide + 1];
    }
  }
  return square;
}

Tensor trunk_output(const NamedTensors& outputs, const std::string& name, int size) {
  const Tensor& tensor = find_tensor(outputs, name);
  if (tensor.size() == static_cast<std::size_t>(size)) return tensor.to_float32();
  throw InvalidInput("'" + name + "' has the shape " + to_string(tensor.shape()) +
                     ", but face_trunk gives " + std::to_string(size) + " values for one face");
}

std::vector<Stage::Output> outputs_of_parts() {
  std::vector<Stage::Output> outputs;
  for (const FacePart& part : face_parts()) {
    outputs.push_back({part.name, 2 * part.points.size()});
    if (!part.iris.empty()) outputs.push_back({part.iris, std::size_t{2} * kIrisPoints});
  }
  return outputs;
}

}  // namespace

NamedTensors face_parts_inputs(const NamedTensors& trunk_outputs) {
  const Tensor landmarks = trunk_output(trunk_outputs, "landmarks", 3 * kMeshPoints);
  const Tensor features = trunk_output(trunk_outputs, "features", kFeatureChannels * kFeatureCells);
  NamedTensors inputs;
  for (const FacePart& part : face_parts())
    inputs.push_back(
        {part.input(), cut_out(features.floats(), window_of(part, landmarks.floats()))});
  return inputs;
}

FaceParts::FaceParts(Session session) : session_(std::move(session)) {
  check_declared(session_, outputs_of_parts());
}

std::array<Eye, 2> FaceParts::refine(const Crop& trunk, Points& mesh) const {
  static const std::vector<Stage::Output> needed = outputs_of_parts();
  const NamedTensors outputs =
      checked_floats(session_, session_.run(face_parts_inputs(trunk.outputs)), needed);
  std::array<Eye, 2> eyes;
  for (std::size_t which = 0; which < face_parts().size(); ++which) {
    const FacePart& part = face_parts()[which];
    const PartWindow window = window_of(part, trunk.values("landmarks"));
    const auto placed = [&](const float* values, std::size_t row, float z) {
      const Point cell =
          window.at(values[2 * row] / kPixelsPerFeature, values[2 * row + 1] / kPixelsPerFeature);
      const Point point =
          trunk.to_frame.to_frame({cell.x * kPixelsPerFeature, cell.y * kPixelsPerFeature});
      return Landmark{static_cast<float>(point.x), static_cast<float>(point.y), z};
    };
    const float* rows = find_tensor(outputs, part.name).floats();
    for (std::size_t row = 0; row < part.points.size(); ++row)
      mesh[part.points[row]] = placed(rows, row, mesh[part.points[row]].z);
    if (part.iris.empty()) continue;

    Eye& eye = eyes[which];
    float depth = 0;
    for (int row = 0; row < kLidPoints; ++row) {
      eye.contour.push_back(mesh[part.points[row]]);
      depth += eye.contour.back().z / kLidPoints;
    }
    rows = find_tensor(outputs, part.iris).floats();
    for (std::size_t row = 0; row < kIrisPoints; ++row)
      eye.iris.push_back(placed(rows, row, depth));
  }
  return eyes;
}

}  // namespace edgert::dms
