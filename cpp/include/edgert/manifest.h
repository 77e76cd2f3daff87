// What a model carries besides its graph. An ONNX file keeps it in its metadata, and a compiled
// model in a sidecar.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "edgert/api.h"
#include "edgert/recipe.h"

namespace edgert {

using Metadata = std::map<std::string, std::string>;
using Recipes = std::map<std::string, Recipe>;  // By input name.

struct EDGERT_API Manifest {
  Recipes recipes;
  // The ONNX Runtime configuration entries that the graph needs. A sidecar leaves them out, since a
  // compiled model does not run there.
  std::map<std::string, std::string> session_options;

  // Passes over other programs' entries. Throws ModelError for a newer format or an unknown key.
  static Manifest from_metadata(const Metadata& metadata);
  // Throws InvalidInput for a recipe that is not valid.
  Metadata to_metadata() const;
  // Whether a key of a model's metadata is a manifest's, and not another program's.
  static bool owns_key(std::string_view key);

  // What both carry. Where they differ, `changes` wins.
  Manifest updated(const Manifest& changes) const;
  // For a graph whose inputs have changed. `names` gives the new name of each one that is left.
  Manifest with_inputs(const std::map<std::string, std::string>& names) const;
};

EDGERT_API bool operator==(const Manifest& a, const Manifest& b);
inline bool operator!=(const Manifest& a, const Manifest& b) { return !(a == b); }

// The recipes of Manifest::from_metadata().
EDGERT_API Recipes recipes_from_metadata(const Metadata& metadata);
// The metadata of a manifest that holds only `recipes`.
EDGERT_API Metadata recipes_to_metadata(const Recipes& recipes);

}  // namespace edgert
