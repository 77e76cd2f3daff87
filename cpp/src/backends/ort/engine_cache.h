#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "backends/ort/file_outline.h"

namespace edgert::ort {

// Makes the folder for one model's TensorRT engines, under `root` or else the user's cache. ONNX
// Runtime names an engine after the graph alone, and would reuse it after the weights had changed.
// Throws InvalidInput if the folder cannot be made.
std::filesystem::path engine_folder(const std::filesystem::path& root,
                                    const std::filesystem::path& model, const FileOutline& outline,
                                    const std::string& ort_version,
                                    const std::map<std::string, std::string>& provider_options);

}  // namespace edgert::ort
