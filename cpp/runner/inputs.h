// The small text files that the commands read. Each throws FileNotFound or InvalidInput.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "edgert/dms/thresholds.h"

namespace edgert::runner {

// Throws unless it is a regular file with something in it. `what` names it: "labels file".
void require_file(const std::filesystem::path& path, const std::string& what);

// Without a byte-order mark. The limit is 16 MiB.
std::string read_text(const std::filesystem::path& path, const std::string& what);

// One name a line, in UTF-8. Whatever `edgert` might read otherwise, such as a table, is refused.
std::vector<std::string> read_labels(const std::filesystem::path& path);

// Sets those that the TOML file has.
void read_thresholds(const std::filesystem::path& path, dms::Thresholds& thresholds);

}  // namespace edgert::runner
