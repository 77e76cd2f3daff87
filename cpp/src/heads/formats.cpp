// The table of formats, and the choice among the ways in which they fit a model.
#include "heads/formats.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "edgert/error.h"
#include "heads/labels.h"

namespace edgert {

EDGERT_ENUM_NAMES(BoxFormat, "box format", "auto", "yolov5", "yolov8", "corners", "yolov7", "yolox",
                  "rtdetr", "detr", "ssd", "yunet", "blazeface")

namespace {

// clang-format off
constexpr std::array<Format, 10> kFormats{{
    {BoxFormat::kYolov5, "(boxes, 5 + classes)",
     fit_yolov5, decode_yolov5, suppress_greedily, Coordinates::kEither, 0.25, 0.45, true},
    {BoxFormat::kYolov8, "(4 + classes, boxes)",
     fit_yolov8, decode_yolov8, suppress_greedily, Coordinates::kEither, 0.25, 0.45, true},
    {BoxFormat::kCorners, "(boxes, 6)",
     fit_corners, decode_corners, keep_best, Coordinates::kEither, 0.25, 0.45, true},
    {BoxFormat::kYolov7, "(boxes, 7)",
     fit_yolov7, decode_yolov7, keep_best, Coordinates::kPixels, 0.25, 0.45, true},
    {BoxFormat::kYolox, "(boxes, 5 + classes), with a box for each cell at strides 8, 16 and 32",
     fit_yolox, decode_yolox, suppress_greedily, Coordinates::kPixels, 0.25, 0.45, true},
    {BoxFormat::kRtdetr, "(boxes, 6) or (boxes, 4 + classes)",
     fit_rtdetr, decode_rtdetr, keep_best, Coordinates::kShares, 0.25, 0.45, true},
    {BoxFormat::kDetr, "logits of (boxes, classes) and boxes of (boxes, 4)",
     fit_detr, decode_detr, keep_best, Coordinates::kShares, 0.5, 0.45, true},
    {BoxFormat::kSsd, "scores of (boxes, 1 + classes) and boxes of (boxes, 4)",
     fit_ssd, decode_ssd, suppress_greedily, Coordinates::kShares, 0.7, 0.3, true},
    {BoxFormat::kYunet, "cls, obj, bbox and kps, each at strides 8, 16 and 32",
     fit_yunet, decode_yunet, suppress_whole_pixels, Coordinates::kPixels, 0.6, 0.3, false},
    {BoxFormat::kBlazeface, "scores of (896, 1) and boxes of (896, 16), or 2304 of each",
     fit_blazeface, decode_blazeface, blend_overlapping, Coordinates::kPixels, 0.5, 0.3, false},
}};
// clang-format on

// A word that a reading has no use for would otherwise be ignored.
bool honours(const Reading& reading, const HeadOptions& words) {
  const auto agree = [](const auto& word, const auto& value) { return !word || *word == value; };
  const bool is_transposed = reading.format->name == BoxFormat::kYolov8 && !reading.by_column;
  return agree(words.keypoints, reading.extras.keypoints) &&
         agree(words.angle, reading.extras.angle) &&
         agree(words.masks, reading.extras.coefficients != 0) &&
         agree(words.transposed, is_transposed) &&
         agree(words.activation, reading.activation.value_or(Activation::kNone));
}

std::string outputs_text(const Clues& clues) {
  const std::vector<TensorInfo>& outputs = clues.model.outputs;
  if (outputs.size() == 1) return "the output is " + to_string(outputs[0].shape);
  return "the outputs are " + join(outputs, ", ", [](const TensorInfo& each) {
           return concat(each.name, " ", to_string(each.shape));
         });
}

}  // namespace

double usual_min_score(std::optional<BoxFormat> name) {
  double lowest = 1;
  for (const Format& format : kFormats) {
    if (format.name == name) return format.min_score;
    lowest = std::min(lowest, format.min_score);
  }
  return lowest;
}

Readings readings_of(const Clues& clues) {
  Readings readings;
  for (const Format& format : kFormats) {
    if (clues.options.format.value_or(format.name) != format.name) continue;
    for (Reading& reading : format.fits(clues)) {
      reading.format = &format;
      const std::string& scores = clues.model.outputs[reading.outputs[0]].name;
      if (honours(reading, clues.options) && clues.options.output.value_or(scores) == scores)
        readings.push_back(std::move(reading));
    }
  }
  return readings;
}

Readings best_of(Readings readings, const Clues& clues, Match least) {
  const bool is_named = clues.options.format.has_value();
  const auto rank = [&](const Reading& reading) {
    // Labels only break ties between formats: a file with a name too many must stay an error.
    const bool fit = labels_fit(clues.labels, reading.classes);
    return std::tuple(is_named && fit && reading.width != kFree, reading.match, fit);
  };
  std::stable_sort(readings.begin(), readings.end(),
                   [&](const Reading& a, const Reading& b) { return rank(a) > rank(b); });
  const auto worse = std::find_if(readings.begin(), readings.end(), [&](const Reading& reading) {
    return rank(reading) != rank(readings[0]) || (!is_named && reading.match < least);
  });
  readings.erase(worse, readings.end());
  return readings;
}

HeadOptions words_of(const Reading& reading) {
  HeadOptions words;
  words.format = reading.format->name;
  words.activation = reading.activation;
  if (words.format == BoxFormat::kYolov8 && !reading.by_column) words.transposed = true;
  if (words.format == BoxFormat::kYunet || words.format == BoxFormat::kBlazeface) return words;
  const Extras& extras = reading.extras;
  if (extras.keypoints > 0) words.keypoints = static_cast<int>(extras.keypoints);
  if (extras.keypoints > 0 && extras.keypoint_values == 2) words.keypoint_values = 2;
  if (extras.coefficients != 0) words.masks = true;
  if (extras.angle) words.angle = true;
  return words;
}

void refuse_readings(const Readings& best, const Clues& clues) {
  const std::string start = "boxes: " + outputs_text(clues);
  if (!best.empty()) {
    const auto words = [](const Reading& each) { return "'boxes " + words_of(each).text() + "'"; };
    throw InvalidInput(
        concat(start, ", which could be ", join(best, " or ", words), "; say which as the head"));
  }
  std::string needs;
  for (const Format& format : kFormats) {
    if (clues.options.format.value_or(format.name) == format.name)
      needs += concat(needs.empty() ? "" : "; ", name_of(format.name), " needs ", format.needs);
  }
  HeadOptions more;
  more.keypoints = clues.options.keypoints;
  more.masks = clues.options.masks;
  more.angle = clues.options.angle;
  more.transposed = clues.options.transposed;
  more.activation = clues.options.activation;
  more.output = clues.options.output;
  const std::string words = more.text();
  throw InvalidInput(
      concat(start, ", and no format fits", words.empty() ? "" : " with ", words, ": ", needs));
}

bool is_plainly_a_detector(const ModelOutline& model, const HeadOptions& options) {
  const Readings readings = readings_of({model, options, {}});
  return std::any_of(readings.begin(), readings.end(),
                     [](const Reading& reading) { return reading.match == Match::kPlain; });
}

}  // namespace edgert
