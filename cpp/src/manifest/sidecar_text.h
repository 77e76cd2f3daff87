// The sidecar's text. Users keep these files for years: docs/recipes.md says what may change.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/sidecar.h"

namespace edgert {

struct Sidecar {
  static constexpr std::size_t kLargest = 64 << 20;  // Bytes.

  std::string sha256;
  std::vector<StoredModel> models;

  // Both throw InvalidInput; parse() names the line.
  static Sidecar parse(std::string_view text);
  std::string text() const;
};

}  // namespace edgert
