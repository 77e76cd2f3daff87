// The formats of detectors' outputs. Each has a row in formats.cpp, and two functions: one lists
// the ways in which it fits a model, and one decodes a frame's outputs in such a way.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "heads/candidate.h"
#include "heads/reader.h"
#include "heads/suppress.h"
#include "heads/table.h"

namespace edgert {

inline constexpr std::int64_t kFree = -1;

// An output's two sides, without its batch or any other side of 1.
struct Extent {
  std::int64_t rows = kFree;
  std::int64_t columns = kFree;
};

// Unset if the shape is no table's.
std::optional<Extent> extent_of(const Shape& shape);

// What a format goes by.
struct Clues {
  const ModelOutline& model;
  const HeadOptions& options;
  const Labels& labels;

  // The output for a format that has one table: the one that is named, or else the first table.
  std::optional<std::size_t> main_table() const;
  // Of an output that is a table.
  Extent extent(std::size_t output) const {
    return extent_of(model.outputs[output].shape).value_or(Extent{});
  }
};

// What follows a candidate's box and scores, in this order.
struct Extras {
  std::int64_t keypoints = 0;
  std::int64_t keypoint_values = 3;
  std::int64_t coefficients = 0;  // May be kFree.
  std::size_t prototypes = 0;     // The output that they weigh.
  Layout layout = Layout::kNchw;  // Of that output.
  bool angle = false;

  // Those that the words name, and masks if the model has prototypes.
  static Extras of(const Clues& clues);
  // How many values they take, or kFree.
  std::int64_t width() const;
  // Reads them from the end of a candidate's values.
  void read(const Table& table, std::int64_t row, Candidate& found) const;
};

enum class Match {
  kIfNamed,   // The format could decode it, but nothing points to it.
  kPossible,  // Its shape is usual for the format.
  kPlain,     // Its names, or its count of candidates, are the format's own.
};

struct Format;

// One way to read a model.
struct Reading {
  Match match = Match::kIfNamed;
  std::vector<std::size_t> outputs;  // In the decoder's order. The first has the scores.
  std::int64_t width = kFree;        // The values of each candidate in that first one.
  bool by_column = false;
  std::optional<std::int64_t> classes;  // As the labels count them. Unset for class numbers.
  int first_labelled = 0;               // The class that the first label names.
  Extras extras;
  std::optional<Activation> activation;
  const Format* format = nullptr;
};

using Readings = std::vector<Reading>;

Reading table_reading(std::size_t output, std::int64_t width, Match match);

// One frame's outputs, as floats and in the order of Reading::outputs.
struct Decoding {
  const Reading& reading;
  std::vector<Table> tables;
  Size input;
  double min_score;
  bool is_guess;  // The user named no format, and the shape was not plain.
};

using Fits = Readings(const Clues&);
// Throws InvalidInput with a clause that says what is wrong: "it has a score of 926, ...".
using Decode = Candidates(const Decoding&);

enum class Coordinates { kPixels, kShares, kEither };

struct Format {
  BoxFormat name;
  std::string_view needs;  // Its outputs, for a message.
  Fits* fits;
  Decode* decode;
  Suppress* suppress;
  Coordinates coordinates;
  double min_score;  // The defaults.
  double iou;
  bool clips_keypoints;  // As its maker does.
};

Fits fit_yolov5, fit_yolov8, fit_yolox, fit_corners, fit_yolov7, fit_rtdetr, fit_detr, fit_ssd,
    fit_yunet, fit_blazeface;
Decode decode_yolov5, decode_yolov8, decode_yolox, decode_corners, decode_yolov7, decode_rtdetr,
    decode_detr, decode_ssd, decode_yunet, decode_blazeface;

inline constexpr int kUsualMaxBoxes = 300;
// The threshold that a format has by default, or the lowest of any if it is not known.
double usual_min_score(std::optional<BoxFormat> name);

// Of the format that the words name, or else of all.
Readings readings_of(const Clues& clues);
// Those that fit best, and at least as well as `least`. A format that is named always does.
Readings best_of(Readings readings, const Clues& clues, Match least);
// Throws InvalidInput, which lists `best` or, if it is empty, says what is needed.
[[noreturn]] void refuse_readings(const Readings& best, const Clues& clues);
// The words that name a reading: "format=yolov8 transposed=yes".
HeadOptions words_of(const Reading& reading);

// The strides of the grids that have `cells` cells in all over `input`, finest first, or none.
std::vector<int> strides_of(std::int64_t cells, Size input);
inline std::int64_t cells_along(int side, int stride) { return (side + stride - 1) / stride; }

// The column and row of a cell, in a grid that is counted row by row.
inline Point cell_at(std::int64_t cell, std::int64_t across) {
  const std::int64_t row = cell / across;
  return {static_cast<double>(cell % across), static_cast<double>(row)};
}

// The box of a row that holds offsets from a cell, and the logarithms of its size in cells.
Box box_in_cell(const Table& table, std::int64_t row, Point cell, int stride);

// Pairs of a table of scores and one of `columns` values for the same candidates.
Readings scores_with_boxes(const Clues& clues, std::int64_t columns);

}  // namespace edgert
