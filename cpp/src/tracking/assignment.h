#pragma once

#include <vector>

namespace edgert {

inline constexpr int kUnassigned = -1;

// What is gained by giving `column` to a row.
struct Offer {
  int column = 0;
  double gain = 0;  // Above 0.
};

// The column of each row, or kUnassigned, such that no column is given twice and the gains have the
// largest sum. Its time follows the number of offers that compete, not rows times columns.
std::vector<int> assign(const std::vector<std::vector<Offer>>& offers_by_row, int columns);

}  // namespace edgert
