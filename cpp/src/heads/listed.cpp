// The formats that list a model's final boxes in one output: corners, yolov7 and rtdetr.
#include <cmath>

#include "base/text.h"
#include "edgert/error.h"
#include "heads/formats.h"
#include "heads/values.h"

namespace edgert {
namespace {

constexpr std::int64_t kListedValues = 6;  // A box, a score and a class.
constexpr std::int64_t kUsualRows = 300;
constexpr float kPadding = -1;  // The score with which some exporters fill unused rows.

// Unset if the row is not wanted.
std::optional<Candidate> listed(const Decoding& frame, const Box& box, float score, float number) {
  if (score == kPadding) return std::nullopt;
  score = checked_score(score);
  // Rows of zeros fill the list too.
  if (score < frame.min_score || score == 0) return std::nullopt;
  if (!std::isfinite(number)) refuse_nan("boxes");
  // A quantized class number is off by up to half a step.
  constexpr float kRounding = 0.1F;
  const float whole = std::round(number);
  if (whole < 0 || whole > 1e9F || std::abs(number - whole) > kRounding)
    throw InvalidInput(concat("it gave class ", number, ", but classes are whole numbers from 0"));
  return Candidate(box, score, static_cast<int>(whole));
}

// What `spare` values after the first six could be, if the words do not say.
std::vector<Extras> extras_for(std::int64_t spare, const Clues& clues) {
  const Extras named = Extras::of(clues);
  if (spare == named.width() || named.width() == kFree) return {named};
  std::vector<Extras> guesses;
  if (named.width() != 0 || spare < 0) return guesses;
  if (spare == 1) guesses.emplace_back().angle = true;
  for (const int values : {3, 2}) {
    if (spare % values != 0 || clues.options.keypoint_values.value_or(values) != values) continue;
    Extras& points = guesses.emplace_back();
    points.keypoints = spare / values;
    points.keypoint_values = values;
  }
  return guesses;
}

}  // namespace

Readings fit_corners(const Clues& clues) {
  Readings readings;
  const std::optional<std::size_t> output = clues.main_table();
  if (!output) return readings;
  const auto [rows, columns] = clues.extent(*output);
  const bool is_usual = columns == kListedValues || rows == kUsualRows;
  for (const Extras& extras : columns == kFree ? std::vector{Extras::of(clues)}
                                               : extras_for(columns - kListedValues, clues)) {
    const Match match = rows == kUsualRows && extras.coefficients > 0 ? Match::kPlain
                        : is_usual                                    ? Match::kPossible
                                                                      : Match::kIfNamed;
    readings.push_back(table_reading(*output, extras.width() == kFree ? kFree : columns, match));
    readings.back().extras = extras;
  }
  return readings;
}

Candidates decode_corners(const Decoding& frame) {
  const Table& table = frame.tables[0];
  const Extras& extras = frame.reading.extras;
  Candidates found;
  for (std::int64_t row = 0; row < table.count; ++row) {
    const Box box = extras.angle ? table.centred(row) : table.corners(row, 0);
    if (auto one = listed(frame, box, table.at(row, 4), table.at(row, 5)))
      extras.read(table, row, found.emplace_back(std::move(*one)));
  }
  return found;
}

Readings fit_yolov7(const Clues& clues) {
  const std::optional<std::size_t> output = clues.main_table();
  if (!output) return {};
  const auto [rows, columns] = clues.extent(*output);
  if (columns != 7 && columns != kFree) return {};
  const bool is_list = clues.model.outputs[*output].shape.size() == 2 && rows == kFree;
  return {
      table_reading(*output, columns, is_list && columns == 7 ? Match::kPlain : Match::kIfNamed)};
}

Candidates decode_yolov7(const Decoding& frame) {
  const Table& table = frame.tables[0];
  Candidates found;
  for (std::int64_t row = 0; row < table.count; ++row) {
    auto one = listed(frame, table.corners(row, 1), table.at(row, 6), table.at(row, 5));
    if (!one) continue;
    const float item = table.at(row, 0);
    if (!(item >= 0) || item != std::round(item))
      throw InvalidInput(concat("a row starts with ", item, ", which is no item of a batch"));
    // The other items only fill a fixed batch.
    if (item == 0) found.push_back(std::move(*one));
  }
  return found;
}

Readings fit_rtdetr(const Clues& clues) {
  const std::optional<std::size_t> output = clues.main_table();
  if (!output) return {};
  const auto [rows, columns] = clues.extent(*output);
  if (columns != kFree && columns < 5) return {};
  const bool is_usual = columns == kListedValues || rows == kUsualRows;
  Reading reading = table_reading(*output, columns, is_usual ? Match::kPossible : Match::kIfNamed);
  if (columns != kFree && columns != kListedValues) reading.classes = columns - 4;
  return {reading};
}

Candidates decode_rtdetr(const Decoding& frame) {
  const Table& table = frame.tables[0];
  // Six values are a score and a class number, unless the last is a second class's score.
  bool has_numbers = table.width == kListedValues;
  for (std::int64_t row = 0; row < table.count && has_numbers; ++row)
    has_numbers = !(table.at(row, 5) > 0 && table.at(row, 5) < 1);
  Candidates found;
  if (!has_numbers) {
    for (const auto& [row, index, score] :
         best_classes(table, {4, table.width - 4}, frame.min_score))
      found.emplace_back(table.centred(row), score, index);
    return found;
  }
  for (std::int64_t row = 0; row < table.count; ++row) {
    if (auto one = listed(frame, table.centred(row), table.at(row, 4), table.at(row, 5)))
      found.push_back(std::move(*one));
  }
  return found;
}

}  // namespace edgert
