// The flags with which every command opens its models.
#pragma once

#include <filesystem>
#include <vector>

#include "arguments.h"
#include "edgert/model.h"

namespace edgert::runner {

// With --json, which every command has too.
Flags session_flags();
// With the libraries of installed wheels filled in.
SessionOptions session_options(const Arguments& arguments);

// Those with which a session becomes a Model.
Flags recipe_flags();
ModelOptions model_options(const Arguments& arguments);

// All that sessions of `models` may read. An empty path stands for no model.
std::vector<std::filesystem::path> files_read_by(const std::vector<std::filesystem::path>& models,
                                                 const SessionOptions& options);

}  // namespace edgert::runner
