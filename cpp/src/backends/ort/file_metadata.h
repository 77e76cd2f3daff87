#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace edgert::ort {

// The short metadata entries of an ONNX file, read without loading the graph. ONNX Runtime shows
// metadata only once a session exists, which is too late for options that shape the session.
// Reading stops at the first damaged field: ONNX Runtime is left to report that.
std::map<std::string, std::string> read_file_metadata(const std::filesystem::path& path);

}  // namespace edgert::ort
