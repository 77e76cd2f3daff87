#include "edgert/sidecar.h"

#include <algorithm>
#include <fstream>

#include "base/sha256.h"
#include "base/text.h"
#include "edgert/error.h"
#include "manifest/sidecar_text.h"

namespace edgert {
namespace {

namespace fs = std::filesystem;

std::ifstream open_regular(const fs::path& path) {
  std::error_code ignored;
  std::ifstream file;
  if (fs::is_regular_file(path, ignored)) file.open(path, std::ios::binary);
  if (!file.is_open()) throw ModelError(concat(path.string(), " is not a file that can be read"));
  return file;
}

std::string hash_of(const fs::path& model) {
  std::ifstream file = open_regular(model);
  return sha256(file);
}

// No more than it takes to see that the file is too large.
std::string read_small(const fs::path& path) {
  std::ifstream file = open_regular(path);
  std::error_code ignored;
  std::string text(std::min<std::uintmax_t>(fs::file_size(path, ignored), Sidecar::kLargest + 1),
                   '\0');
  text.resize(file.read(text.data(), static_cast<std::streamsize>(text.size())).gcount());
  return text;
}

}  // namespace

fs::path sidecar_path(const fs::path& model) { return fs::path(model) += ".edgert"; }

std::string sidecar_text(const fs::path& model, const std::vector<StoredModel>& models) {
  try {
    return Sidecar{hash_of(model), models}.text();
  } catch (const InvalidInput& error) {
    throw InvalidInput(concat("cannot write the sidecar: ", error.what()));
  }
}

std::vector<StoredModel> read_sidecar(const fs::path& model) {
  std::error_code ignored;
  fs::path path = sidecar_path(model);
  // Deployments link a fixed name to the release in use.
  if (!fs::exists(path, ignored) && fs::is_symlink(model, ignored))
    path = sidecar_path(fs::weakly_canonical(model, ignored));
  if (!fs::exists(path, ignored)) return {};
  try {
    Sidecar sidecar = Sidecar::parse(read_small(path));
    if (sidecar.sha256 == hash_of(model)) return std::move(sidecar.models);
  } catch (const InvalidInput& error) {
    throw ModelError(concat("cannot read ", path.string(), ": ", error.what()));
  }
  throw ModelError(concat(path.string(), " was written for another file than ", model.string(),
                          ", so its recipe may be wrong. Copy the pair together, or write it "
                          "again with `edgert attach`"));
}

}  // namespace edgert
