#include "dms/stage.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <string>

#include "edgert/error.h"

namespace edgert::dms {
namespace {

std::filesystem::path existing(const std::filesystem::path& path) {
  std::error_code failure;
  if (std::filesystem::exists(path, failure) || failure) return path;
  throw FileNotFound("the driver monitor's model " + path.string() +
                     " does not exist; run `edgert models fetch`");
}

std::size_t item_size(const Shape& shape) {
  return std::abs(
      std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>()));
}

}  // namespace

const float* Crop::values(std::string_view output) const {
  return find_tensor(outputs, output).floats();
}

std::vector<Landmark> Crop::landmarks(std::string_view output, int count) const {
  const double depth_scale = std::hypot(to_frame.matrix()[0], to_frame.matrix()[3]);
  std::vector<Landmark> points(count);
  const float* from = values(output);
  for (Landmark& point : points) {
    const Point in_frame = to_frame.to_frame({from[0], from[1]});
    point = {static_cast<float>(in_frame.x), static_cast<float>(in_frame.y),
             static_cast<float>(from[2] * depth_scale)};
    from += 3;
  }
  return points;
}

Stage::Stage(const std::filesystem::path& path, const SessionOptions& options,
             std::initializer_list<Output> outputs)
    : model_(existing(path), {}, options), needed_(outputs) {
  const std::vector<TensorInfo>& offered = model_.session().outputs();
  for (const Output& needed : outputs) {
    const auto matches = [&](const TensorInfo& output) {
      return output.name == needed.name && item_size(output.shape) == needed.size;
    };
    if (std::none_of(offered.begin(), offered.end(), matches)) refuse(needed);
  }
}

void Stage::refuse(const Output& needed) const {
  throw ModelError(model_.session().path().string() + " has no output '" +
                   std::string(needed.name) + "' of " + std::to_string(needed.size) +
                   " values; run `edgert models fetch`");
}

Crop Stage::run(const Frame& frame, const Region& region) const {
  // MediaPipe puts pixel centres on whole numbers, in the frame and in the crop alike. Moving the
  // region by half a pixel of each makes our crop read the same places.
  Region unmirrored = region;
  unmirrored.mirror = false;
  const auto matrix = model_.preprocess().transform(frame, unmirrored).matrix();
  Region shifted = region;
  shifted.cx += 0.5 - (matrix[0] + matrix[1]) / 2;
  shifted.cy += 0.5 - (matrix[3] + matrix[4]) / 2;
  Crop crop{model_(frame, shifted), model_.preprocess().transform(frame, region)};
  for (NamedTensor& output : crop.outputs) output.tensor = output.tensor.to_float32();
  // ONNX Runtime lets a model return another shape than it declares.
  for (const Output& needed : needed_) {
    if (find_tensor(crop.outputs, needed.name).size() != needed.size) refuse(needed);
  }
  return crop;
}

Region level_square(const Box& box, double scale, Point from, Point to) {
  constexpr double kDegreesPerRadian = 180 / 3.14159265358979323846;
  const double side = std::max(scale * std::max(box.x2 - box.x1, box.y2 - box.y1), 1.0);
  return {(box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2, side, side,
          std::atan2(to.y - from.y, to.x - from.x) * kDegreesPerRadian};
}

}  // namespace edgert::dms
