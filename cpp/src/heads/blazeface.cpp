// MediaPipe's BlazeFace: a logit for each anchor, and a box and six points in pixels from its
// centre.
#include <cmath>

#include "heads/formats.h"
#include "heads/values.h"

namespace edgert {
namespace {

constexpr std::int64_t kBlazePoints = 6;
constexpr std::int64_t kBlazeValues = 4 + 2 * kBlazePoints;
// The short-range models have 2 anchors in each of 16x16 cells, and then 6 in each of 8x8. The
// full-range model has one in each of 48x48.
constexpr std::int64_t kFineAnchors = 512;
constexpr std::int64_t kShortRange = 896;
constexpr std::int64_t kFullRange = 2304;

Point anchor_centre(std::int64_t anchor, std::int64_t anchors, Size input) {
  const bool fine = anchor < kFineAnchors;
  const int cells = anchors == kFullRange ? 48 : fine ? 16 : 8;
  const std::int64_t short_range = fine ? anchor / 2 : (anchor - kFineAnchors) / 6;
  const Point cell = cell_at(anchors == kFullRange ? anchor : short_range, cells);
  return {(cell.x + 0.5) * input.width / cells, (cell.y + 0.5) * input.height / cells};
}

}  // namespace

Readings fit_blazeface(const Clues& clues) {
  Readings readings = scores_with_boxes(clues, kBlazeValues);
  if (readings.empty()) return readings;
  Reading& reading = readings[0];
  const auto [anchors, values] = clues.extent(reading.outputs[1]);
  const bool is_known = anchors == kShortRange || anchors == kFullRange;
  if ((!is_known && anchors != kFree) || (reading.width != 1 && reading.width != kFree)) return {};
  const bool is_plain = is_known && values == kBlazeValues;
  reading.match = is_plain ? Match::kPlain : Match::kIfNamed;
  if (!is_plain) reading.width = kFree;
  reading.classes = 1;
  reading.extras.keypoints = kBlazePoints;
  return readings;
}

Candidates decode_blazeface(const Decoding& frame) {
  const Table& logits = frame.tables[0];
  const Table& boxes = frame.tables[1];
  const double least = std::log(frame.min_score / (1 - frame.min_score));
  Candidates found;
  for (std::int64_t anchor = 0; anchor < logits.count; ++anchor) {
    const float logit = logits.values[anchor];
    if (std::isnan(logit)) refuse_nan("boxes");
    if (logit < least) continue;
    const auto [x, y] = anchor_centre(anchor, logits.count, frame.input);
    const auto raw = [&](std::int64_t i) { return boxes.at(anchor, i); };
    Candidate& face =
        found.emplace_back(box_around(raw(0) + x, raw(1) + y, raw(2), raw(3)), sigmoid(logit), 0);
    for (std::int64_t i = 4; i < kBlazeValues; i += 2)
      face.keypoints.push_back({raw(i) + x, raw(i + 1) + y});
  }
  return found;
}

}  // namespace edgert
