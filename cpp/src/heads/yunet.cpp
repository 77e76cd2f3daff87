// YuNet: faces with five points, from four outputs at each of three strides.
#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "edgert/error.h"
#include "heads/formats.h"

namespace edgert {
namespace {

constexpr std::array kYunetStrides{8, 16, 32};
constexpr int kYunetPoints = 5;

struct Part {
  std::string_view name;
  std::int64_t width;
};

constexpr std::array<Part, 4> kParts{
    {{"cls", 1}, {"obj", 1}, {"bbox", 4}, {"kps", 2 * kYunetPoints}}};

std::int64_t cells_at(int stride, Size input) {
  return cells_along(input.width, stride) * cells_along(input.height, stride);
}

}  // namespace

Readings fit_yunet(const Clues& clues) {
  const std::vector<TensorInfo>& outputs = clues.model.outputs;
  if (outputs.size() != kParts.size() * kYunetStrides.size()) return {};
  Reading reading = table_reading(0, 1, Match::kPlain);
  reading.outputs.clear();
  for (const Part& part : kParts) {
    for (const int stride : kYunetStrides) {
      const std::string name = concat(part.name, "_", stride);
      const auto named = std::find_if(outputs.begin(), outputs.end(),
                                      [&](const TensorInfo& each) { return each.name == name; });
      // A compiler may rename the outputs, but it keeps their order.
      if (named == outputs.end()) reading.match = Match::kPossible;
      const std::size_t output =
          named == outputs.end() ? reading.outputs.size() : named - outputs.begin();
      const std::optional<Extent> extent = extent_of(outputs[output].shape);
      if (!extent || (extent->columns != part.width && extent->columns != kFree)) return {};
      reading.outputs.push_back(output);
    }
  }
  const auto [width, height] = clues.model.image_size;
  if (width % kYunetStrides.back() != 0 || height % kYunetStrides.back() != 0) {
    throw InvalidInput(concat("boxes: the input is ", width, "x", height,
                              ", but yunet needs sides that are multiples of 32"));
  }
  reading.classes = 1;
  reading.extras.keypoints = kYunetPoints;
  return {reading};
}

Candidates decode_yunet(const Decoding& frame) {
  Candidates found;
  for (std::size_t level = 0; level < kYunetStrides.size(); ++level) {
    const int stride = kYunetStrides[level];
    const std::int64_t cells = cells_at(stride, frame.input);
    const auto part = [&](std::size_t i) -> const Table& {
      const Table& table = frame.tables[i * kYunetStrides.size() + level];
      if (table.count == cells && table.width == kParts[i].width) return table;
      throw InvalidInput(concat("its ", kParts[i].name, " at stride ", stride, " is not (", cells,
                                ", ", kParts[i].width, ")"));
    };
    const std::array tables{part(0), part(1), part(2), part(3)};
    const auto& [classes, objects, boxes, points] = tables;
    for (std::int64_t row = 0; row < cells; ++row) {
      const float score =
          std::sqrt(checked_score(classes.values[row]) * checked_score(objects.values[row]));
      if (score < frame.min_score) continue;
      const Point cell = cell_at(row, cells_along(frame.input.width, stride));
      Candidate& face = found.emplace_back(box_in_cell(boxes, row, cell, stride), score, 0);
      for (std::int64_t i = 0; i < points.width; i += 2) {
        face.keypoints.push_back(
            {(points.at(row, i) + cell.x) * stride, (points.at(row, i + 1) + cell.y) * stride});
      }
    }
  }
  return found;
}

}  // namespace edgert
