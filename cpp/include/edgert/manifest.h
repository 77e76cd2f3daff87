// What a model carries besides its graph. An ONNX file keeps it in its metadata, and a compiled
// model in a sidecar.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/api.h"
#include "edgert/recipe.h"
#include "edgert/tensor.h"

namespace edgert {

using Metadata = std::map<std::string, std::string>;
using Recipes = std::map<std::string, Recipe>;  // By input name.

struct EDGERT_API Manifest {
  Recipes recipes;
  // The ONNX Runtime configuration entries that the graph needs. A sidecar leaves them out, since a
  // compiled model does not run there.
  std::map<std::string, std::string> session_options;
  std::string head;  // How to read the outputs, as one line. Empty if that is not stored.
  std::vector<std::string> labels;  // Each class's name at its number, in UTF-8; "" for none.
  std::string self_test;            // As record_self_test() gives it. Empty if there is none.
  // For a compiled model: the last operators of its source, which the chip lacks and the CPU runs.
  // An ONNX model in base64, whose inputs are the chip's outputs. Empty if the chip runs it all.
  std::string tail;

  // All that a model with these tensors carries: edgert's entries, and below them in authority what
  // its maker's say (Ultralytics'). Throws as from_metadata() does.
  static Manifest carried_by(const Metadata& metadata, const std::vector<TensorInfo>& inputs,
                             const std::vector<TensorInfo>& outputs);
  // `metadata` without the entries by which its maker says what the graph means, for a graph that
  // no longer means it.
  static Metadata without_makers_word(Metadata metadata);

  // Passes over other programs' entries. Throws ModelError for a newer format or an unknown key.
  static Manifest from_metadata(const Metadata& metadata);
  // Throws InvalidInput for a recipe, a head or a label that is not valid.
  Metadata to_metadata() const;
  // Whether a key of a model's metadata is a manifest's, and not another program's.
  static bool owns_key(std::string_view key);

  // What both carry. Where they differ, `changes` wins, word by word in the head. A head of
  // another kind, or for another output, leaves the earlier labels behind.
  Manifest updated(const Manifest& changes) const;
  // For a graph whose inputs have changed. `names` gives the new name of each one that is left.
  Manifest with_inputs(const std::map<std::string, std::string>& names) const;
  // The same for its outputs. The head and labels go if the output that they read does.
  // A self-test knows outputs by their positions, and is left as it is.
  Manifest with_outputs(const std::map<std::string, std::string>& names) const;
};

EDGERT_API bool operator==(const Manifest& a, const Manifest& b);
inline bool operator!=(const Manifest& a, const Manifest& b) { return !(a == b); }

// The recipes of Manifest::from_metadata().
EDGERT_API Recipes recipes_from_metadata(const Metadata& metadata);
// The metadata of a manifest that holds only `recipes`.
EDGERT_API Metadata recipes_to_metadata(const Recipes& recipes);

}  // namespace edgert
