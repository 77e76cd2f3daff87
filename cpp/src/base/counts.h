#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert {

// For one operator or one preprocessor.
inline constexpr int kMostThreads = 256;

// Returns `count`, or throws InvalidInput if it is not 1 to `most`.
inline int checked_count(std::string_view name, int count, int most) {
  if (count >= 1 && count <= most) return count;
  throw InvalidInput(concat(name, " is ", count, ", but it must be 1 to ", most));
}

// The product of a shape's sides, as a double, which a damaged shape cannot overflow.
inline double element_count(const std::vector<std::int64_t>& shape) {
  return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<>());
}

}  // namespace edgert
