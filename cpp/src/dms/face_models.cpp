#include "dms/face_models.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "edgert/backends.h"
#include "edgert/error.h"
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

// A device may hold only one file at a time, so the three may share one. Their outputs tell them
// apart.
std::optional<Model> open_within(const std::vector<fs::path>& files, std::string_view output,
                                 SessionOptions options) {
  for (const fs::path& file : files) {
    for (const StoredModel& stored : read_sidecar(file)) {
      const auto named = [&](const StoredTensor& tensor) { return tensor.name == output; };
      if (std::none_of(stored.outputs.begin(), stored.outputs.end(), named)) continue;
      options.model_id = stored.id;
      return Model(file, {}, options);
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

Stage load_stage(const fs::path& folder, const std::string& name, const SessionOptions& options,
                 std::vector<Stage::Output> outputs) {
  for (const BackendInfo* backend : backends_to_try(options.device)) {
    const fs::path path = folder / (name + std::string(backend->suffix));
    if (may_exist(path)) return {Model(path, {}, options), std::move(outputs)};
    if (!backend->holds_several_models) continue;
    if (const auto model =
            open_within(files_with_suffix(folder, backend->suffix), outputs[0].name, options))
      return {*model, std::move(outputs)};
  }
  refuse_missing_model(folder / name);
}

}  // namespace

FaceModels load_face_models(const fs::path& folder, const SessionOptions& options) {
  constexpr std::size_t kAxes = 3;
  const BackendInfo& backend = backend_for(folder);
  const bool may_hold_all = backend.holds_several_models && folder.extension() == backend.suffix;
  if (std::error_code ignored; fs::is_regular_file(folder, ignored) && !may_hold_all)
    throw InvalidInput(folder.string() +
                       " is a file, but the folder of the three models is needed");
  return {load_stage(folder, "face_detector", options,
                     {{"boxes", std::size_t{kAnchors} * kValuesPerAnchor}, {"scores", kAnchors}}),
          load_stage(folder, "face_mesh", options,
                     {{"landmarks", kAxes * kMeshPoints}, {"presence", 1}}),
          load_stage(folder, "eye", options,
                     {{"contour", kAxes * kEyeAndBrowPoints}, {"iris", kAxes * kIrisPoints}})};
}

}  // namespace edgert::dms
