// SSD with its priors decoded in the graph, as UltraFace has it. Class 0 is the background.
#include <algorithm>

#include "base/text.h"
#include "edgert/error.h"
#include "heads/formats.h"

namespace edgert {
namespace {

bool names_the_background(const std::string& label) {
  return label.empty() || lower_case(label).find("background") != std::string::npos;
}

// YOLO-NAS and PP-YOLOE have the same outputs, but their class 0 is a person, who would be lost.
// A background holds for most candidates, and a column that is never used for none.
void refuse_objects_of_class_0(const Table& scores, double min_score) {
  constexpr float kLikely = 0.5F;
  std::int64_t likely = 0;
  bool has_wanted = false;
  for (std::int64_t row = 0; row < scores.count; ++row) {
    likely += scores.at(row, 0) >= kLikely ? 1 : 0;
    has_wanted |= scores.at(row, 0) >= std::max<double>(min_score, kLikely);
  }
  constexpr std::int64_t kRare = 10;
  if (has_wanted && kRare * likely < scores.count) {
    throw InvalidInput(
        "its class 0 marks objects, and not the background; no format reads that, so use the head "
        "raw");
  }
}

}  // namespace

Readings fit_ssd(const Clues& clues) {
  Readings readings = scores_with_boxes(clues, 4);
  if (readings.empty() || readings[0].width == 0 || readings[0].width == 1) return {};
  Reading& reading = readings[0];
  const auto name = [&](int i) { return clues.model.outputs[reading.outputs[i]].name; };
  if (name(0) == "scores" && name(1) == "boxes") reading.match = Match::kPlain;
  if (reading.width == kFree) return readings;
  // Labels may leave the background out.
  const Labels& labels = clues.labels;
  const bool starts_at_one = static_cast<std::int64_t>(labels.size()) == reading.width - 1 &&
                             !names_the_background(labels[0]);
  reading.first_labelled = starts_at_one ? 1 : 0;
  reading.classes = reading.width - reading.first_labelled;
  return readings;
}

Candidates decode_ssd(const Decoding& frame) {
  const Table& scores = frame.tables[0];
  Candidates found;
  for (const BestClass& best : best_classes(scores, {1, scores.width - 1}, frame.min_score)) {
    checked_score(scores.at(best.candidate, 0));
    for (int c = 1; c < scores.width; ++c) {
      const float score = checked_score(scores.at(best.candidate, c));
      if (score >= frame.min_score)
        found.emplace_back(frame.tables[1].corners(best.candidate, 0), score, c);
    }
  }
  refuse_objects_of_class_0(scores, frame.min_score);
  return found;
}

}  // namespace edgert
