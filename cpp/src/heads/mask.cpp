#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/heads.h"
#include "heads/class_counts.h"

namespace edgert {
namespace {

struct ClassMap {
  std::int64_t width = 0;
  std::int64_t height = 0;
  std::vector<std::uint8_t> classes;
};

int channel_axis_of(Layout layout) { return layout == Layout::kNchw ? 1 : 3; }

bool holds_scores(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat16 || dtype == DType::kBfloat16 ||
         dtype == DType::kFloat64;
}

void classify_one_channel(const float* values, bool scores, std::vector<std::uint8_t>& classes) {
  const auto [lowest, highest] = std::minmax_element(values, values + classes.size());
  if (!scores && (*lowest < 0 || *highest > kUnseen)) {
    throw InvalidInput(concat("mask: class numbers run from ", *lowest, " to ", *highest,
                              ", but they must be 0 to 255"));
  }
  const float cut = *lowest >= 0 && *highest <= 1 ? 0.5F : 0;
  std::transform(values, values + classes.size(), classes.begin(), [&](float value) {
    return static_cast<std::uint8_t>(scores ? static_cast<float>(value > cut) : value);
  });
}

ClassMap classify(const Tensor& output, Layout layout) {
  Shape shape = output.shape();
  if (shape.size() == 3) shape.insert(layout == Layout::kNchw ? shape.begin() + 1 : shape.end(), 1);
  const int channel_axis = channel_axis_of(layout);
  if (shape.size() != 4 || shape[0] != 1 || output.size() == 0 || shape[channel_axis] > kUnseen) {
    throw InvalidInput(concat(
        "mask: the output is ", to_string(output.shape()), ", but ",
        layout == Layout::kNchw ? "(1, classes, height, width)" : "(1, height, width, classes)",
        " with at most 255 classes, or (1, height, width), is needed"));
  }
  const std::int64_t channels = shape[channel_axis];
  shape.erase(shape.begin() + channel_axis);
  const std::int64_t pixels = shape[1] * shape[2];
  ClassMap map{shape[2], shape[1], std::vector<std::uint8_t>(pixels)};
  const Tensor floats = output.to_float32();
  const float* values = floats.floats();
  if (channels == 1) {
    classify_one_channel(values, holds_scores(output.dtype()), map.classes);
    return map;
  }
  const std::int64_t pixel_step = layout == Layout::kNchw ? 1 : channels;
  const std::int64_t channel_step = layout == Layout::kNchw ? pixels : 1;
  std::vector<float> best(pixels, -HUGE_VALF);
  for (std::int64_t c = 0; c < channels; ++c) {
    for (std::int64_t i = 0; i < pixels; ++i) {
      const float value = values[c * channel_step + i * pixel_step];
      map.classes[i] = value > best[i] ? static_cast<std::uint8_t>(c) : map.classes[i];
      best[i] = value > best[i] ? value : best[i];
    }
  }
  return map;
}

}  // namespace

std::optional<std::int64_t> mask_classes(const Shape& shape, Layout layout) {
  const std::int64_t channels = shape.size() == 4 ? shape[channel_axis_of(layout)] : 1;
  return channels > 1 ? std::optional(channels) : std::nullopt;
}

Tensor mask(const Tensor& output, const Transform& transform, Layout layout) {
  const auto [frame_width, frame_height] = transform.frame_size();
  const ClassMap map = classify(output, layout);
  const auto width = static_cast<double>(map.width);
  const auto height = static_cast<double>(map.height);
  const auto in_map = [&](double x, double y) {
    const Point point = transform.to_tensor({x, y});
    return Point{point.x * width / transform.tensor_size().width,
                 point.y * height / transform.tensor_size().height};
  };
  const Point step{in_map(1, 0).x - in_map(0, 0).x, in_map(1, 0).y - in_map(0, 0).y};
  Tensor result(DType::kUint8, {frame_height, frame_width});
  auto* to = static_cast<std::uint8_t*>(result.data());
  for (int y = 0; y < frame_height; ++y) {
    const Point start = in_map(0.5, y + 0.5);
    for (int x = 0; x < frame_width; ++x) {
      const double u = start.x + x * step.x;
      const double v = start.y + x * step.y;
      const bool seen = u >= 0 && v >= 0 && u < width && v < height;
      *to++ =
          seen
              ? map.classes[static_cast<std::int64_t>(v) * map.width + static_cast<std::int64_t>(u)]
              : kUnseen;
    }
  }
  return result;
}

}  // namespace edgert
