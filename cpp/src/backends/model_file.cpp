#include "backends/model_file.h"

#include <fstream>

#include "backends/registry.h"
#include "base/files.h"
#include "base/text.h"
#include "edgert/error.h"

namespace edgert {
namespace {

[[noreturn]] void refuse_file(const std::filesystem::path& path, std::string_view why) {
  throw ModelError(concat("cannot load ", path.string(), ": ", why));
}

void check_readable(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code failure;
  const fs::file_status status = fs::status(path, failure);
  if (status.type() == fs::file_type::not_found) {
    throw FileNotFound(concat("the model file ", path.string(), " does not exist"));
  }
  if (failure) refuse_file(path, failure.message());
  if (fs::is_directory(status)) refuse_file(path, "it is a folder, but a model file is needed");
  if (!fs::is_regular_file(status)) refuse_file(path, "it is not a regular file");
  if (!std::ifstream(path)) refuse_file(path, "it cannot be opened for reading");
}

}  // namespace

const backends::Backend& backends::backend_of_file(const std::filesystem::path& path) {
  constexpr std::size_t kSignatureBytes = 32;
  check_readable(path);
  const std::string start = read_start(path, kSignatureBytes);
  if (start.empty()) refuse_file(path, "the file is empty");
  if (starts_with(start, "version https://git-lfs"))
    refuse_file(path, "it is a Git LFS pointer, not the model; run `git lfs pull`");
  for (const auto& backend : registered()) {
    if (backend->has_signature(start)) return *backend;
  }
  const Backend& backend = backend_by_suffix(path);
  if (backend.info.compiled) return backend;
  if (lower_case(path.extension().string()) == ".edgert")
    refuse_file(path, "it is the recipe that goes with a model, not the model");
  if (starts_with(start, kZipSignature))
    refuse_file(path,
                "it is a zip archive, such as a PyTorch checkpoint, but an ONNX file is needed");
  if (start.find("TFL3") == 4)
    refuse_file(path, "it is a TensorFlow Lite model, but an ONNX file is needed");
  return backend;
}

std::optional<std::string> model_damage(const std::filesystem::path& model) {
  check_readable(model);
  return backends::backend_by_suffix(model).damage(model);
}

std::vector<std::filesystem::path> weight_files(const std::filesystem::path& model) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(model, ignored)) return {};  // A pipe would block.
  return backends::backend_by_suffix(model).weight_files(model);
}

}  // namespace edgert
