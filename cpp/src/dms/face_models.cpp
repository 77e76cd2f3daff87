#include "dms/face_models.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "edgert/backends.h"
#include "edgert/error.h"
#include "edgert/log.h"
#include "edgert/sidecar.h"

namespace edgert::dms {
namespace {

namespace fs = std::filesystem;

// A device that takes one format gets it even from a folder that holds several.
std::vector<const BackendInfo*> backends_to_try(const std::string& device) {
  std::vector<const BackendInfo*> backends = all_backends();
  std::stable_partition(backends.begin(), backends.end(), [&](const BackendInfo* backend) {
    return device.rfind(backend->name, 0) == 0;
  });
  return backends;
}

// A file that cannot be examined is left for the session to explain.
bool may_exist(const fs::path& path) {
  std::error_code failure;
  return fs::exists(path, failure) || failure;
}

// `folder` may be such a file itself.
std::vector<fs::path> files_with_suffix(const fs::path& folder, std::string_view suffix) {
  if (folder.extension() == suffix && may_exist(folder)) return {folder};
  std::vector<fs::path> found;
  std::error_code not_a_folder;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, not_a_folder)) {
    if (entry.path().extension() == suffix) found.push_back(entry.path());
  }
  std::sort(found.begin(), found.end());
  return found;
}

struct ModelFile {
  fs::path path;
  SessionOptions options;
};

// A device may hold only one file at a time, so the models may share one. The name of an output
// tells them apart.
std::optional<ModelFile> find_in(const BackendInfo& backend, const fs::path& folder,
                                 const std::string& name, std::string_view output,
                                 SessionOptions options) {
  const fs::path path = folder / (name + std::string(backend.suffix));
  if (may_exist(path)) return ModelFile{path, options};
  if (!backend.holds_several_models) return std::nullopt;
  for (const fs::path& file : files_with_suffix(folder, backend.suffix)) {
    for (const StoredModel& stored : read_sidecar(file)) {
      const auto named = [&](const StoredTensor& tensor) { return tensor.name == output; };
      if (std::none_of(stored.outputs.begin(), stored.outputs.end(), named)) continue;
      options.model_id = stored.id;
      return ModelFile{file, options};
    }
  }
  return std::nullopt;
}

[[noreturn]] void refuse_missing_model(const fs::path& without_suffix) {
  const std::vector<const BackendInfo*> backends = all_backends();
  std::string others;
  for (std::size_t i = 1; i < backends.size(); ++i)
    others.append(i == 1 ? "" : " or ").append(backends[i]->suffix);
  throw FileNotFound("the driver monitor's model " + without_suffix.string() +
                     std::string(backends[0]->suffix) + " does not exist, nor does a " + others +
                     " in its place; run `edgert models fetch`");
}

ModelFile find_model(const fs::path& folder, const std::string& name, std::string_view output,
                     const SessionOptions& options) {
  for (const BackendInfo* backend : backends_to_try(options.device)) {
    if (const auto file = find_in(*backend, folder, name, output, options)) return *file;
  }
  refuse_missing_model(folder / name);
}

Stage load_stage(const fs::path& folder, const std::string& name, const SessionOptions& options,
                 std::vector<Stage::Output> outputs) {
  const ModelFile file = find_model(folder, name, outputs[0].name, options);
  return {Model(file.path, {}, file.options), std::move(outputs)};
}

// The device's own format decides, so a plain mesh that was compiled for it is not passed over.
bool has_only_plain_mesh(const fs::path& folder, const SessionOptions& options) {
  for (const BackendInfo* backend : backends_to_try(options.device)) {
    if (find_in(*backend, folder, "face_trunk", "features", options)) return false;
    if (find_in(*backend, folder, "face_mesh", "landmarks", options)) return true;
  }
  return false;
}

}  // namespace

FaceModels load_face_models(const fs::path& folder, const SessionOptions& options) {
  constexpr std::size_t kAxes = 3;
  const BackendInfo& backend = backend_for(folder);
  const bool may_hold_all = backend.holds_several_models && folder.extension() == backend.suffix;
  if (std::error_code ignored; fs::is_regular_file(folder, ignored) && !may_hold_all)
    throw InvalidInput(folder.string() + " is a file, but the folder of the models is needed");
  Stage detector =
      load_stage(folder, "face_detector", options,
                 {{"boxes", std::size_t{kAnchors} * kValuesPerAnchor}, {"scores", kAnchors}});
  const Stage::Output landmarks{"landmarks", kAxes * kMeshPoints};
  const Stage::Output presence{"presence", 1};
  if (has_only_plain_mesh(folder, options)) {
    if (folder == default_models_dir())
      write_log(LogLevel::kWarning, folder.string() +
                                        " holds only the plain face mesh, which misses more closed "
                                        "eyes and yawns; run `edgert models fetch`");
    return {std::move(detector), load_stage(folder, "face_mesh", options, {landmarks, presence}),
            std::nullopt,
            load_stage(folder, "eye", options,
                       {{"contour", kAxes * kEyeAndBrowPoints}, {"iris", kAxes * kIrisPoints}})};
  }
  const Stage::Output features{"features",
                               std::size_t{kFeatureChannels} * kFeatureSide * kFeatureSide};
  Stage trunk = load_stage(folder, "face_trunk", options, {features, landmarks, presence});
  const ModelFile parts = find_model(folder, "face_parts", "lips", options);
  return {std::move(detector), std::move(trunk), FaceParts(Session(parts.path, parts.options)),
          std::nullopt};
}

}  // namespace edgert::dms
