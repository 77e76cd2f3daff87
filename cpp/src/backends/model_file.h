#pragma once

#include <filesystem>

namespace edgert::backends {

enum class ModelFormat { kOnnx, kOm, kNef };

// By the file's first bytes, or else its extension. Throws FileNotFound, or ModelError for a file
// that is plainly no model.
ModelFormat model_format(const std::filesystem::path& path);

}  // namespace edgert::backends
