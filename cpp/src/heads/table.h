// An output as a table of candidates, and the one pass over its scores.
#pragma once

#include <cstdint>
#include <vector>

#include "edgert/geometry.h"

namespace edgert {

struct Table {
  const float* values = nullptr;
  std::int64_t count = 0;  // Of candidates.
  std::int64_t width = 0;  // The values that each has.
  bool by_column = false;  // Each candidate is a column, and not a row.

  float at(std::int64_t candidate, std::int64_t value) const {
    return values[by_column ? value * count + candidate : candidate * width + value];
  }
  // From four values that start at `first`: x1, y1, x2, y2, or else the centre and the size.
  Box corners(std::int64_t candidate, std::int64_t first) const;
  Box centred(std::int64_t candidate) const;
};

struct BestClass {
  std::int64_t candidate;
  int index;
  float score;
};

// Where a candidate has its scores.
struct ScoreColumns {
  std::int64_t first = 0;
  std::int64_t classes = 0;
  bool has_objectness = false;  // Just before `first`, in a table of rows. It multiplies the rest.
};

// The candidates whose best class scores `min_score` or more. Every score is checked.
std::vector<BestClass> best_classes(const Table& table, const ScoreColumns& columns,
                                    double min_score);

// Returns the score within 0 to 1. Throws ModelError for NaN, and InvalidInput if it is no score.
float checked_score(float value);

}  // namespace edgert
