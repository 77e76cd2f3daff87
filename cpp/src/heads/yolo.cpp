// The formats with a candidate for each cell of several grids: yolov5, yolov8 and yolox.
#include <algorithm>

#include "edgert/error.h"
#include "heads/formats.h"

namespace edgert {
namespace {

constexpr std::int64_t kAnchorsPerCell = 3;

bool is_grid(std::int64_t cells, const Clues& clues) {
  return !strides_of(cells, clues.model.image_size).empty();
}

// Tiny models leave the finest grid out.
bool is_grid_of_anchors(std::int64_t count, const Clues& clues) {
  const auto [width, height] = clues.model.image_size;
  const std::int64_t tiny = cells_along(width, 16) * cells_along(height, 16) +
                            cells_along(width, 32) * cells_along(height, 32);
  return count > 0 && count % kAnchorsPerCell == 0 &&
         (is_grid(count / kAnchorsPerCell, clues) || count / kAnchorsPerCell == tiny);
}

// Adds a reading of `width` values that start with `leading` ones, if that leaves room for a class.
void add_dense(Readings& readings, const Clues& clues, Reading reading, std::int64_t leading) {
  reading.extras = Extras::of(clues);
  if (reading.extras.width() == kFree) reading.width = kFree;
  if (reading.width != kFree) reading.classes = reading.width - leading - reading.extras.width();
  if (reading.classes.value_or(1) >= 1) readings.push_back(std::move(reading));
}

// Offsets in cells would pass for tiny boxes at the top left, or for shares.
void refuse_offsets(const Table& table) {
  constexpr float kSmall = 16;
  constexpr float kBeforeTheEdge = -0.5F;
  bool has_negatives = false;
  for (std::int64_t row = table.count - 1; row >= 0; --row) {
    if (table.at(row, 0) > kSmall || table.at(row, 1) > kSmall) return;
    has_negatives |= std::min(table.at(row, 0), table.at(row, 1)) < kBeforeTheEdge ||
                     std::min(table.at(row, 2), table.at(row, 3)) < kBeforeTheEdge;
  }
  if (has_negatives)
    throw InvalidInput("its boxes are offsets in cells, and not pixels; that is format=yolox");
}

Candidates decode_centred(const Decoding& frame, const ScoreColumns& columns) {
  const Table& table = frame.tables[0];
  const std::vector<BestClass> best = best_classes(table, columns, frame.min_score);
  refuse_offsets(table);
  Candidates found;
  found.reserve(best.size());
  for (const auto& [row, index, score] : best)
    frame.reading.extras.read(table, row, found.emplace_back(table.centred(row), score, index));
  return found;
}

ScoreColumns after_objectness(const Decoding& frame) {
  ScoreColumns columns{5, frame.reading.classes.value_or(1)};
  columns.has_objectness = true;
  return columns;
}

// Read with an objectness, a table without one would be an empty scene.
void refuse_lone_scores(const Table& table, std::int64_t classes) {
  constexpr float kSure = 0.5F;
  constexpr float kNothing = 0.01F;
  for (std::int64_t row = 0; row < table.count; ++row) {
    float best = 0;
    for (std::int64_t c = 0; c < classes; ++c) best = std::max(best, table.at(row, 5 + c));
    const auto [lower, higher] = std::minmax({best, table.at(row, 4)});
    if (lower >= kNothing || higher < kSure) continue;
    throw InvalidInput(
        "it shows nothing, but it shows objects as 'boxes format=yolov8 transposed=yes'; say that "
        "or 'boxes format=yolov5' as the head");
  }
}

}  // namespace

Readings fit_yolov5(const Clues& clues) {
  Readings readings;
  const std::optional<std::size_t> output = clues.main_table();
  if (!output) return readings;
  const auto [rows, columns] = clues.extent(*output);
  const bool is_tall = columns != kFree && (rows == kFree || rows >= columns || columns == 6);
  // With one row for each cell, it is a YOLOv6 or a YOLOX that decodes in its graph.
  const Match match = is_grid_of_anchors(rows, clues) || is_grid(rows, clues) ? Match::kPlain
                      : is_tall                                               ? Match::kPossible
                                                                              : Match::kIfNamed;
  add_dense(readings, clues, table_reading(*output, columns, match), 5);
  return readings;
}

Readings fit_yolov8(const Clues& clues) {
  Readings readings;
  const std::optional<std::size_t> output = clues.main_table();
  if (!output) return readings;
  const auto [rows, columns] = clues.extent(*output);
  const auto match = [&](std::int64_t count, bool is_usual) {
    return is_grid(count, clues) ? Match::kPlain : is_usual ? Match::kPossible : Match::kIfNamed;
  };
  const bool is_wide = rows != kFree && (columns == kFree || rows < columns);
  Reading usual = table_reading(*output, rows, match(columns, is_wide));
  usual.by_column = true;
  // Where nothing speaks for either way round, the maker's own is meant.
  Reading transposed =
      table_reading(*output, columns, match(rows, rows == kFree && columns != kFree));
  if (clues.options.format && usual.match == transposed.match && usual.match != Match::kPlain)
    usual.match = Match::kPossible;
  if (usual.match == Match::kPlain) transposed.match = Match::kIfNamed;
  add_dense(readings, clues, std::move(usual), 4);
  add_dense(readings, clues, std::move(transposed), 4);
  return readings;
}

Readings fit_yolox(const Clues& clues) {
  Readings readings;
  const std::optional<std::size_t> output = clues.main_table();
  if (!output) return readings;
  const auto [rows, columns] = clues.extent(*output);
  const bool is_open = rows == kFree || clues.model.image_size.width == 0;
  if (!is_open && !is_grid(rows, clues)) return readings;
  const bool is_tall = columns != kFree && (rows == kFree || rows >= columns);
  const Match match = !is_open ? Match::kPlain : is_tall ? Match::kPossible : Match::kIfNamed;
  add_dense(readings, clues, table_reading(*output, columns, match), 5);
  if (!readings.empty() && readings[0].extras.width() != 0) readings.clear();
  return readings;
}

Candidates decode_yolov5(const Decoding& frame) {
  const ScoreColumns columns = after_objectness(frame);
  Candidates found = decode_centred(frame, columns);
  if (found.empty() && frame.is_guess) refuse_lone_scores(frame.tables[0], columns.classes);
  return found;
}

Candidates decode_yolov8(const Decoding& frame) {
  return decode_centred(frame, {4, frame.reading.classes.value_or(1)});
}

Candidates decode_yolox(const Decoding& frame) {
  const Table& table = frame.tables[0];
  const std::vector<int> strides = strides_of(table.count, frame.input);
  if (strides.empty()) throw InvalidInput("it does not have a row for each cell of the input");
  Candidates found;
  for (const auto& [row, index, score] :
       best_classes(table, after_objectness(frame), frame.min_score)) {
    std::int64_t cell = row;
    for (const int stride : strides) {
      const std::int64_t across = cells_along(frame.input.width, stride);
      const std::int64_t cells = across * cells_along(frame.input.height, stride);
      if (cell >= 0 && cell < cells)
        found.emplace_back(box_in_cell(table, row, cell_at(cell, across), stride), score, index);
      cell -= cells;
    }
  }
  return found;
}

}  // namespace edgert
