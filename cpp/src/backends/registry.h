#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "backends/backend.h"

namespace edgert::backends {

// Never destroyed, since a thread may still be running a model while the process exits.
const std::vector<std::unique_ptr<Backend>>& registered();

// As backend_for().
const Backend& backend_by_suffix(const std::filesystem::path& path);

// For a message: the `word` of each backend that has `ability`, with "or" between them.
std::string those_that(bool BackendInfo::* ability, std::string_view BackendInfo::* word);

}  // namespace edgert::backends
