#include "backends/model_file.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert::backends {

namespace fs = std::filesystem;

ModelFormat model_format(const fs::path& path) {
  std::error_code failure;
  const fs::file_status status = fs::status(path, failure);
  if (status.type() == fs::file_type::not_found) {
    throw FileNotFound(concat("the model file ", path.string(), " does not exist"));
  }
  const auto refuse = [&](std::string_view why) {
    throw ModelError(concat("cannot load ", path.string(), ": ", why));
  };
  if (failure) refuse(failure.message());
  if (fs::is_directory(status)) refuse("it is a folder, but a model file is needed");
  if (!fs::is_regular_file(status)) refuse("it is not a regular file");
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("it cannot be opened for reading");
  std::array<char, 32> bytes{};
  file.read(bytes.data(), bytes.size());
  const std::string_view start(bytes.data(), file.gcount());
  if (start.empty()) refuse("the file is empty");
  if (starts_with(start, "version https://git-lfs")) {
    refuse("it is a Git LFS pointer, not the model; run `git lfs pull`");
  }
  std::string extension = path.extension().string();
  std::transform(extension.begin(), extension.end(), extension.begin(),
                 [](unsigned char letter) { return std::tolower(letter); });
  if (starts_with(start, "IMOD") || extension == ".om") return ModelFormat::kOm;
  if (extension == ".nef") return ModelFormat::kNef;
  if (extension == ".edgert") refuse("it is the recipe that goes with a model, not the model");
  if (starts_with(start, "PK\x03\x04")) {
    refuse("it is a zip archive, such as a PyTorch checkpoint, but an ONNX file is needed");
  }
  if (start.find("TFL3") == 4) refuse("it is a TensorFlow Lite model, but an ONNX file is needed");
  return ModelFormat::kOnnx;
}

}  // namespace edgert::backends
