#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/heads.h"
#include "heads/class_counts.h"

namespace edgert {

EDGERT_ENUM_NAMES(BoxFormat, "box format", "auto", "yolov5", "yolov8", "corners")

namespace {

double area(const Box& box) {
  return std::max(box.x2 - box.x1, 0.0) * std::max(box.y2 - box.y1, 0.0);
}

bool is_finite(const Box& box) { return std::isfinite(box.x1 + box.y1 + box.x2 + box.y2); }

// Stops at `most` boxes, which bounds the time when thousands pass the score limit.
std::vector<int> suppress(const std::vector<Box>& boxes, const std::vector<float>& scores,
                          double threshold, const std::vector<int>& classes, std::size_t most) {
  if (!(threshold >= 0 && threshold <= 1)) {
    throw InvalidInput(concat("nms: iou is ", threshold, ", but it must be 0 to 1"));
  }
  std::vector<int> order(boxes.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return scores[a] > scores[b]; });
  std::vector<int> kept;
  for (const int candidate : order) {
    if (kept.size() == most) break;
    const auto covers = [&](int better) {
      return (classes.empty() || classes[better] == classes[candidate]) &&
             iou(boxes[better], boxes[candidate]) > threshold;
    };
    if (std::none_of(kept.begin(), kept.end(), covers)) kept.push_back(candidate);
  }
  return kept;
}

BoxFormat resolve_format(const Shape& shape, BoxFormat asked) {
  const auto refuse = [&](std::string_view why) {
    throw InvalidInput(concat("boxes: the output is ", to_string(shape), ", ", why));
  };
  if (shape.size() != 2 && (shape.size() != 3 || shape[0] != 1)) {
    refuse("but (1, boxes, values) or (1, values, boxes) is needed");
  }
  const std::int64_t rows = shape[shape.size() - 2];
  const std::int64_t columns = shape.back();
  if (asked == BoxFormat::kAuto && columns == 6) {
    refuse("which could be yolov5 with one class, or corners; say which as the format");
  }
  const BoxFormat by_shape = rows < columns ? BoxFormat::kYolov8 : BoxFormat::kYolov5;
  const BoxFormat format = asked == BoxFormat::kAuto ? by_shape : asked;
  if (format == BoxFormat::kYolov8 && rows < 5) refuse("but yolov8 needs (4 + classes, boxes)");
  if (format == BoxFormat::kYolov5 && columns < 6) refuse("but yolov5 needs (boxes, 5 + classes)");
  if (format == BoxFormat::kCorners && columns != 6) refuse("but corners needs (boxes, 6)");
  return format;
}

// One candidate, whose `count` values lie `step` floats apart.
Detection decode(const float* values, std::int64_t step, std::int64_t count, BoxFormat format) {
  const auto at = [&](std::int64_t i) { return values[i * step]; };
  if (format == BoxFormat::kCorners) {
    const bool has_class = at(5) >= 0 && at(5) < 1e9F;
    return {{at(0), at(1), at(2), at(3)}, at(4), has_class ? static_cast<int>(at(5)) : -1};
  }
  const std::int64_t first_class = format == BoxFormat::kYolov5 ? 5 : 4;
  std::int64_t best = first_class;
  for (std::int64_t i = first_class + 1; i < count; ++i) best = at(i) > at(best) ? i : best;
  return {{at(0) - at(2) / 2, at(1) - at(3) / 2, at(0) + at(2) / 2, at(1) + at(3) / 2},
          format == BoxFormat::kYolov5 ? at(4) * at(best) : at(best),
          static_cast<int>(best - first_class)};
}

}  // namespace

std::optional<std::int64_t> box_classes(const Shape& shape, BoxFormat format) {
  const BoxFormat resolved = resolve_format(shape, format);
  if (resolved == BoxFormat::kCorners) return std::nullopt;
  return resolved == BoxFormat::kYolov8 ? shape[shape.size() - 2] - 4 : shape.back() - 5;
}

double iou(const Box& a, const Box& b) {
  const double shared = area(
      {std::max(a.x1, b.x1), std::max(a.y1, b.y1), std::min(a.x2, b.x2), std::min(a.y2, b.y2)});
  return shared > 0 ? shared / (area(a) + area(b) - shared) : 0;
}

std::vector<int> nms(const std::vector<Box>& boxes, const std::vector<float>& scores, double iou,
                     const std::vector<int>& classes) {
  if (scores.size() != boxes.size() || (!classes.empty() && classes.size() != boxes.size())) {
    throw InvalidInput(concat("nms: got ", boxes.size(), " boxes, ", scores.size(), " scores and ",
                              classes.size(), " classes, but each box needs its own"));
  }
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    if (!is_finite(boxes[i]) || std::isnan(scores[i])) {
      throw InvalidInput(concat("nms: box ", i, " or its score is not a finite number"));
    }
  }
  return suppress(boxes, scores, iou, classes, boxes.size());
}

std::vector<Detection> boxes(const Tensor& output, const Transform& transform,
                             const BoxOptions& options) {
  if (std::isnan(options.min_score) || options.max_boxes < 1) {
    throw InvalidInput(concat("boxes: min_score is ", options.min_score, " and max_boxes ",
                              options.max_boxes,
                              ", but a number and a count of 1 or more are needed"));
  }
  const auto [frame_width, frame_height] = transform.frame_size();
  const BoxFormat format = resolve_format(output.shape(), options.format);
  const std::int64_t rows = output.shape()[output.shape().size() - 2];
  const std::int64_t columns = output.shape().back();
  const bool by_column = format == BoxFormat::kYolov8;
  const Tensor floats = output.to_float32();
  std::vector<Box> candidates;
  std::vector<float> scores;
  std::vector<int> classes;
  for (std::int64_t i = 0; i < (by_column ? columns : rows); ++i) {
    const Detection found = by_column ? decode(floats.floats() + i, columns, rows, format)
                                      : decode(floats.floats() + i * columns, 1, columns, format);
    if (!std::isfinite(found.score) || found.score < options.min_score || !is_finite(found.box))
      continue;
    candidates.push_back(found.box);
    scores.push_back(found.score);
    classes.push_back(found.index);
  }
  const auto within = [](double value, int size) { return std::clamp<double>(value, 0, size); };
  std::vector<Detection> detections;
  for (const int i : suppress(candidates, scores, options.iou, classes, options.max_boxes)) {
    const Box box = transform.box_to_frame(candidates[i]);
    const Box clipped{within(box.x1, frame_width), within(box.y1, frame_height),
                      within(box.x2, frame_width), within(box.y2, frame_height)};
    if (area(clipped) > 0) detections.push_back({clipped, scores[i], classes[i]});
  }
  return detections;
}

}  // namespace edgert
