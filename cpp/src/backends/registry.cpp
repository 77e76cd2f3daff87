#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>

#include "backends/backend.h"
#include "edgert/error.h"
#include "text.h"

namespace edgert::backends {
namespace {

namespace fs = std::filesystem;

void check_model_file(const fs::path& path) {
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
  if (start.rfind("version https://git-lfs", 0) == 0) {
    refuse("it is a Git LFS pointer, not the model; run `git lfs pull`");
  }
  if (start.rfind("PK\x03\x04", 0) == 0) {
    refuse("it is a zip archive, such as a PyTorch checkpoint, but an ONNX file is needed");
  }
  if (start.find("TFL3") == 4) refuse("it is a TensorFlow Lite model, but an ONNX file is needed");
}

void check_threads(std::string_view name, int threads) {
  constexpr int kMostThreads = 256;
  if (threads < 1 || threads > kMostThreads) {
    throw InvalidInput(
        concat("session: ", name, " is ", threads, ", but it must be 1 to ", kMostThreads));
  }
}

}  // namespace

std::unique_ptr<DeviceSession> open_session(const fs::path& path, const SessionOptions& options) {
  check_threads("threads", options.threads);
  check_threads("inter_threads", options.inter_threads);
  check_model_file(path);
  std::string extension = path.extension().string();
  std::transform(extension.begin(), extension.end(), extension.begin(),
                 [](unsigned char letter) { return std::tolower(letter); });
  if (extension == ".om" || extension == ".nef") {
    throw DeviceUnavailable(concat(path.string(), " is for ",
                                   extension == ".om" ? "Ascend" : "Kneron",
                                   ", and this release has no backend for it; use the ONNX model"));
  }
  return ort_backend().open(path, options);
}

}  // namespace edgert::backends

std::vector<edgert::DeviceInfo> edgert::devices(const SessionOptions& options) {
  return backends::ort_backend().probe(options);
}
