#include "backends/ort/engine_cache.h"

#include <fstream>
#include <sstream>

#include "base/sha256.h"
#include "base/text.h"
#include "edgert/error.h"
#include "edgert/process.h"

namespace edgert::ort {
namespace {

namespace fs = std::filesystem;

fs::path engines_in_cache() {
  if (const auto cache = cache_folder()) return *cache / "tensorrt";
  throw InvalidInput("session: TensorRT's engines need cache_dir, since HOME is not set");
}

std::string digest(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return "";  // ONNX Runtime reports it.
  std::ifstream file(path, std::ios::binary);
  return sha256(file);
}

}  // namespace

fs::path engine_folder(const fs::path& root, const fs::path& model, const FileOutline& outline,
                       const std::string& ort_version,
                       const std::map<std::string, std::string>& provider_options) {
  constexpr std::size_t kKeyLength = 32;
  std::stringstream identity;
  identity << ort_version << '\n' << digest(model) << '\n';
  for (const std::string& weights : outline.weight_files)
    identity << digest(model.parent_path() / weights) << '\n';
  for (const auto& [key, value] : provider_options) identity << key << '=' << value << '\n';

  const fs::path parent = root.empty() ? engines_in_cache() : root;
  const fs::path folder = parent / sha256(identity).substr(0, kKeyLength);
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (!failure) return fs::absolute(folder);
  throw InvalidInput(concat("session: cannot keep TensorRT's engines in ", parent.string(), ": ",
                            failure.message(), "; choose another cache_dir"));
}

}  // namespace edgert::ort
