#pragma once

#include <string_view>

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

}  // namespace edgert
