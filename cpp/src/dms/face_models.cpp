#include "dms/face_models.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "edgert/error.h"
#include "edgert/sidecar.h"

namespace edgert::dms {
namespace {

namespace fs = std::filesystem;

// A device that takes one format gets it even from a folder that holds several.
std::vector<std::string> suffixes_for(const std::string& device) {
  if (device.rfind("ascend", 0) == 0) return {".om", ".onnx", ".nef"};
  if (device.rfind("kneron", 0) == 0) return {".nef", ".onnx", ".om"};
  return {".onnx", ".om", ".nef"};
}

// A file that cannot be examined is left for the session to explain.
bool may_exist(const fs::path& path) {
  std::error_code failure;
  return fs::exists(path, failure) || failure;
}

std::vector<fs::path> nefs_in(const fs::path& folder) {
  if (folder.extension() == ".nef" && may_exist(folder)) return {folder};
  std::vector<fs::path> found;
  std::error_code not_a_folder;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, not_a_folder)) {
    if (entry.path().extension() == ".nef") found.push_back(entry.path());
  }
  std::sort(found.begin(), found.end());
  return found;
}

// A dongle holds one NEF at a time, so the three may share one. Their outputs tell them apart.
std::optional<Model> open_within_nef(const fs::path& folder, std::string_view output,
                                     SessionOptions options) {
  for (const fs::path& nef : nefs_in(folder)) {
    for (const StoredModel& stored : read_sidecar(nef)) {
      const auto named = [&](const StoredTensor& tensor) { return tensor.name == output; };
      if (std::none_of(stored.outputs.begin(), stored.outputs.end(), named)) continue;
      options.model_id = stored.id;
      return Model(nef, {}, options);
    }
  }
  return std::nullopt;
}

Stage load(const fs::path& folder, const std::string& name, const SessionOptions& options,
           std::vector<Stage::Output> outputs) {
  if (std::error_code ignored; fs::is_regular_file(folder, ignored) && folder.extension() != ".nef")
    throw InvalidInput(folder.string() +
                       " is a file, but the folder of the three models is needed");
  for (const std::string& suffix : suffixes_for(options.device)) {
    const fs::path path = folder / (name + suffix);
    if (may_exist(path)) return {Model(path, {}, options), std::move(outputs)};
    if (suffix != ".nef") continue;
    if (const auto model = open_within_nef(folder, outputs[0].name, options))
      return {*model, std::move(outputs)};
  }
  throw FileNotFound("the driver monitor's model " + (folder / name).string() +
                     ".onnx does not exist, nor does a .om or .nef in its place; run `edgert "
                     "models fetch`");
}

}  // namespace

FaceModels load_face_models(const fs::path& folder, const SessionOptions& options) {
  constexpr std::size_t kAxes = 3;
  return {load(folder, "face_detector", options,
               {{"boxes", std::size_t{kAnchors} * kValuesPerAnchor}, {"scores", kAnchors}}),
          load(folder, "face_mesh", options, {{"landmarks", kAxes * kMeshPoints}, {"presence", 1}}),
          load(folder, "eye", options,
               {{"contour", kAxes * kEyeAndBrowPoints}, {"iris", kAxes * kIrisPoints}})};
}

}  // namespace edgert::dms
