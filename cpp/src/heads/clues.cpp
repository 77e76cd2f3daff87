// What several formats look for in a model's outputs, and read from them.
#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "edgert/error.h"
#include "heads/class_map.h"
#include "heads/formats.h"
#include "heads/values.h"

namespace edgert {
namespace {

constexpr std::int64_t kUsualPrototypes = 32;
// No model finds an object so many cells from the one that reports it, or e to this power across.
constexpr float kFarthestCell = 32;

bool agree(std::int64_t a, std::int64_t b) { return a == b || a == kFree || b == kFree; }

bool is_named_for_boxes(const TensorInfo& output) {
  return lower_case(output.name).find("box") != std::string::npos;
}

}  // namespace

std::optional<Extent> extent_of(const Shape& shape) {
  if (shape.empty()) return Extent{};
  if (shape.size() == 1) return std::nullopt;
  Shape sides(shape.begin() + (shape.size() > 2 ? 1 : 0), shape.end());
  // NPUs give every output four sides.
  while (sides.size() > 2 && sides.front() == 1) sides.erase(sides.begin());
  while (sides.size() > 2 && sides.back() == 1) sides.pop_back();
  if (sides.size() == 3 && sides[1] == 1) sides.erase(sides.begin() + 1);
  if (sides.size() != 2) return std::nullopt;
  return Extent{std::max(sides[0], kFree), std::max(sides[1], kFree)};
}

std::optional<std::size_t> Clues::main_table() const {
  for (std::size_t i = 0; i < model.outputs.size(); ++i) {
    const TensorInfo& output = model.outputs[i];
    if (options.output.value_or(output.name) == output.name && extent_of(output.shape)) return i;
  }
  return std::nullopt;
}

Reading table_reading(std::size_t output, std::int64_t width, Match match) {
  Reading reading;
  reading.match = match;
  reading.outputs = {output};
  reading.width = width;
  return reading;
}

Extras Extras::of(const Clues& clues) {
  const HeadOptions& words = clues.options;
  Extras extras;
  extras.keypoints = words.keypoints.value_or(0);
  extras.keypoint_values = words.keypoint_values.value_or(3);
  extras.angle = words.angle.value_or(false);
  const std::vector<TensorInfo>& outputs = clues.model.outputs;
  for (std::size_t i = 0; i < outputs.size() && words.masks.value_or(outputs.size() == 2); ++i) {
    const Shape& shape = outputs[i].shape;
    if (i == clues.main_table() || (shape.size() != 4 && !shape.empty())) continue;
    std::int64_t channels = kFree;
    if (!shape.empty()) {
      extras.layout =
          layout_of(shape, clues.model.image_size, kUsualPrototypes).value_or(Layout::kNchw);
      channels = std::max(Grid::of(nullptr, shape, extras.layout).channels, kFree);
    }
    if (!words.masks && !agree(channels, kUsualPrototypes)) continue;
    extras.coefficients = channels;
    extras.prototypes = i;
    break;
  }
  return extras;
}

std::int64_t Extras::width() const {
  return coefficients == kFree ? kFree
                               : keypoints * keypoint_values + coefficients + (angle ? 1 : 0);
}

void Extras::read(const Table& table, std::int64_t row, Candidate& found) const {
  std::int64_t column = table.width - width();
  const auto next = [&] {
    const float value = table.at(row, column++);
    if (!std::isfinite(value)) refuse_nan("boxes");
    return value;
  };
  found.keypoints.resize(keypoints);
  for (Keypoint& point : found.keypoints) {
    point.x = next();
    point.y = next();
    if (keypoint_values == 3) point.score = checked_score(next());
  }
  found.coefficients.resize(coefficients);
  std::generate(found.coefficients.begin(), found.coefficients.end(), next);
  if (angle) found.angle = next();
}

std::vector<int> strides_of(std::int64_t cells, Size input) {
  for (const std::vector<int>& strides :
       {std::vector{8, 16, 32}, std::vector{8, 16, 32, 64}, std::vector{4, 8, 16, 32}}) {
    std::int64_t total = 0;
    for (const int stride : strides)
      total += cells_along(input.width, stride) * cells_along(input.height, stride);
    if (total == cells && total > 0) return strides;
  }
  return {};
}

Box box_in_cell(const Table& table, std::int64_t row, Point cell, int stride) {
  for (int i = 0; i < 4; ++i) {
    const float value = table.at(row, i);
    if (!std::isfinite(value)) refuse_nan("boxes");
    if (value > kFarthestCell) {
      throw InvalidInput(concat("it has a box with the value ", value,
                                ", which is no offset or logarithm in cells; a graph that decodes "
                                "its own boxes is format=yolov5"));
    }
  }
  return box_around((table.at(row, 0) + cell.x) * stride, (table.at(row, 1) + cell.y) * stride,
                    std::exp(double{table.at(row, 2)}) * stride,
                    std::exp(double{table.at(row, 3)}) * stride);
}

Readings scores_with_boxes(const Clues& clues, std::int64_t columns) {
  const std::vector<TensorInfo>& outputs = clues.model.outputs;
  Readings pairs;
  // Of several pairs, the one with the surest boxes is meant, and then the earliest.
  int surest = -1;
  for (std::size_t s = 0; s < outputs.size(); ++s) {
    const std::optional<Extent> scores = extent_of(outputs[s].shape);
    if (!scores || clues.options.output.value_or(outputs[s].name) != outputs[s].name) continue;
    for (std::size_t b = 0; b < outputs.size(); ++b) {
      const std::optional<Extent> boxes = extent_of(outputs[b].shape);
      if (b == s || !boxes || !agree(boxes->columns, columns) || !agree(scores->rows, boxes->rows))
        continue;
      const int sureness =
          (boxes->columns == columns ? 2 : 0) + (is_named_for_boxes(outputs[b]) ? 1 : 0);
      if (sureness <= surest) continue;
      surest = sureness;
      pairs = {table_reading(s, scores->columns, Match::kPossible)};
      pairs[0].outputs.push_back(b);
    }
  }
  return pairs;
}

}  // namespace edgert
