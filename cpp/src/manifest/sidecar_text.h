// The sidecar's text. Users keep these files for years: docs/recipes.md says what may change.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "edgert/sidecar.h"

namespace edgert {

struct Sidecar {
  std::string sha256;
  std::vector<StoredModel> models;

  // Both throw InvalidInput; parse() names the line.
  static Sidecar parse(std::string_view text);
  std::string text() const;
};

}  // namespace edgert
