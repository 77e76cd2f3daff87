#pragma once

#include <filesystem>

#include "backends/backend.h"

namespace edgert::backends {

// By the file's first bytes, or else its suffix. Throws FileNotFound, or ModelError for a file that
// is plainly no model.
const Backend& backend_of_file(const std::filesystem::path& path);

}  // namespace edgert::backends
