#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

namespace edgert::ort {

// What must be known of an ONNX file before its session can be set up. ONNX Runtime shows none of
// it until the session exists.
struct FileOutline {
  std::map<std::string, std::string> metadata;  // The short entries only.
  std::string compiled_for;                     // The provider that made its EPContext nodes.
  std::set<std::string> weight_files;           // Relative to the model's folder.
};

// Skips the weights, and stops at the first damaged field: ONNX Runtime is left to report that.
FileOutline read_outline(const std::filesystem::path& path);

}  // namespace edgert::ort
