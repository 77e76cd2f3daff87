#include "dms/stage.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <string>
#include <utility>

#include "dms/angles.h"
#include "edgert/error.h"

namespace edgert::dms {
namespace {

Sampler square_for(const Recipe& recipe) {
  const int side = std::max({*recipe.width, *recipe.height, recipe.short_side.value_or(0)});
  return {side, side, recipe.border};
}

[[noreturn]] void refuse_outputs(const Session& session, const Stage::Output& needed) {
  throw ModelError(session.path().string() + " has no output '" + std::string(needed.name) +
                   "' of " + std::to_string(needed.size) + " values; run `edgert models fetch`");
}

}  // namespace

void check_declared(const Session& session, const std::vector<Stage::Output>& needed) {
  const std::vector<TensorInfo>& offered = session.outputs();
  for (const Stage::Output& one : needed) {
    const auto matches = [&](const TensorInfo& output) {
      return output.name == one.name && item_size(output.shape) == one.size;
    };
    if (std::none_of(offered.begin(), offered.end(), matches)) refuse_outputs(session, one);
  }
}

NamedTensors checked_floats(const Session& session, NamedTensors outputs,
                            const std::vector<Stage::Output>& needed) {
  for (NamedTensor& output : outputs) output.tensor = output.tensor.to_float32();
  for (const Stage::Output& one : needed) {
    if (find_tensor(outputs, one.name).size() != one.size) refuse_outputs(session, one);
  }
  return outputs;
}

std::size_t item_size(const Shape& shape) {
  return std::abs(
      std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>()));
}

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

Stage::Stage(const Model& model, std::vector<Output> outputs)
    : model_(model), needed_(std::move(outputs)), grey_(square_for(model.preprocess().recipe())) {
  check_declared(model_.session(), needed_);
}

Crop Stage::run(const Frame& frame, const Region& region, const Light& light) const {
  // MediaPipe puts pixel centres on whole numbers, in the frame and in the crop alike. Moving the
  // region by half a pixel of each makes our crop read the same places.
  Region unmirrored = region;
  unmirrored.mirror = false;
  const auto matrix = model_.preprocess().transform(frame, unmirrored).matrix();
  Region shifted = region;
  shifted.cx += 0.5 - (matrix[0] + matrix[1]) / 2;
  shifted.cy += 0.5 - (matrix[3] + matrix[4]) / 2;
  NamedTensors outputs = light.dim() ? run_levelled(frame, shifted, light) : model_(frame, shifted);
  return {checked_floats(model_.session(), std::move(outputs), needed_),
          model_.preprocess().transform(frame, region)};
}

// The crop goes back through the model's own recipe, so this suits any input type and layout.
NamedTensors Stage::run_levelled(const Frame& frame, const Region& region,
                                 const Light& light) const {
  const Patch crop = grey_(frame, region);
  const std::vector<std::uint8_t> pixels = crop.levelled(light);
  return model_(Frame::from_buffer(pixels.data(), pixels.size(), PixelFormat::kGray, crop.width(),
                                   crop.height()));
}

Region level_square(const Box& box, double scale, Point from, Point to) {
  const double side = std::max(scale * std::max(box.x2 - box.x1, box.y2 - box.y1), 1.0);
  return {(box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2, side, side,
          std::atan2(to.y - from.y, to.x - from.x) * kDegreesPerRadian};
}

}  // namespace edgert::dms
