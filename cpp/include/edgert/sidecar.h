// A compiled model has no place for a manifest, so a small text file travels beside it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "edgert/api.h"
#include "edgert/manifest.h"
#include "edgert/tensor.h"

namespace edgert {

// A tensor as the source ONNX file had it. Compilers rename, reorder and reshape them.
struct StoredTensor {
  std::string name;
  Shape shape;  // -1 marks a free dimension.
};

// A manifest, with the model that it belongs to. A recipe's empty name means the first input.
struct StoredModel : Manifest {
  std::optional<std::uint32_t> id;   // Among a file's models. Unset: it is the only one.
  std::vector<StoredTensor> inputs;  // Both lists may be empty, if the source is not known.
  std::vector<StoredTensor> outputs;
};

// The model's whole file name, with ".edgert" added.
EDGERT_API std::filesystem::path sidecar_path(const std::filesystem::path& model);

// What to write there. It holds the hash of the file `model`, which must be complete.
EDGERT_API std::string sidecar_text(const std::filesystem::path& model,
                                    const std::vector<StoredModel>& models);

// Empty if the model has no sidecar. Throws ModelError if it is damaged, is in a newer format or
// was written for another file.
EDGERT_API std::vector<StoredModel> read_sidecar(const std::filesystem::path& model);

}  // namespace edgert
