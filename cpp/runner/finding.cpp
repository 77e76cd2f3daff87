#include "finding.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include "edgert/dms/monitor.h"
#include "edgert/error.h"
#include "edgert/process.h"
#include "text.h"

namespace edgert::runner {
namespace {

using Path = std::filesystem::path;

// A service or an empty environment has no HOME.
Path home_folder() {
  if (std::string home = environment("HOME"); !home.empty()) return home;
  const passwd* user = getpwuid(getuid());
  return user != nullptr ? user->pw_dir : "";
}

// Those whose names begin with `start`, the longest and then the last first: so are newer versions.
std::vector<Path> entries_of(const Path& folder, std::string_view start) {
  std::vector<Path> found;
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(folder, no_folder)) {
    if (begins(entry.path().filename().native(), start)) found.push_back(entry.path());
  }
  std::sort(found.begin(), found.end(), [](const Path& a, const Path& b) {
    return std::pair(a.native().size(), a) > std::pair(b.native().size(), b);
  });
  return found;
}

// Where pip may have installed: the active environment, that of the `edgert` on the PATH, this
// program's own, the user's and the system's. Never one that is relative to the current folder.
std::vector<Path> package_folders() {
  std::vector<Path> prefixes{environment("VIRTUAL_ENV"), environment("CONDA_PREFIX")};
  for (const std::string& folder : parts_of(environment("PATH"), ":")) {
    std::error_code absent;
    if (begins(folder, "/"))
      prefixes.push_back(canonical(Path(folder) / "edgert", absent).parent_path().parent_path());
  }
  prefixes.insert(prefixes.end(),
                  {program_folder().parent_path(), home_folder() / ".local", "/usr/local", "/usr"});
  std::vector<Path> folders;
  for (const Path& prefix : prefixes) {
    if (!prefix.is_absolute()) continue;
    for (const char* libraries : {"lib", "lib64"}) {
      for (const Path& python : entries_of(prefix / libraries, "python3"))
        folders.insert(folders.end(), {python / "site-packages", python / "dist-packages"});
    }
  }
  return folders;
}

}  // namespace

Path program_folder() {
  std::error_code no_proc;
  return std::filesystem::read_symlink("/proc/self/exe", no_proc).parent_path();
}

void find_libraries(SessionOptions& options) {
  const std::vector<Path> folders = package_folders();
  const auto installed = [&](const char* package, std::string_view start) {
    for (const Path& folder : folders) {
      for (const Path& file : entries_of(folder / package, start)) {
        if (holds(file.filename().native(), ".so")) return file;
      }
    }
    return Path();
  };
  if (options.ort_library.empty() && environment("EDGERT_ORT_LIBRARY").empty())
    options.ort_library = installed("onnxruntime/capi", "libonnxruntime.so");
  if (options.kplus_library.empty() && environment("EDGERT_KPLUS_LIBRARY").empty())
    options.kplus_library = installed("kp/lib", "libkplus.so");
  for (const auto& [device, package] :
       {std::pair("qnn", "onnxruntime_qnn"), std::pair("openvino", "onnxruntime_ep_openvino")}) {
    const Path plugin = installed(package, text("libonnxruntime_providers_", device));
    if (!plugin.empty()) options.plugins.emplace(device, plugin);
  }
}

Path find_face_models() {
  if (!environment("EDGERT_MODELS").empty()) return dms::default_models_dir();
  const Path installed = (program_folder() / EDGERT_MODELS_FROM_PROGRAM).lexically_normal();
  const Path cached =
      cache_folder() ? dms::default_models_dir() : home_folder() / ".cache" / "edgert" / "models";
  for (const Path& folder : {installed, cached}) {
    if (std::error_code absent; is_directory(folder, absent)) return folder;
  }
  throw FileNotFound(text("the driver monitor's models are in neither ", installed.string(),
                          " nor ", cached.string(),
                          "; run `edgert models fetch FOLDER` on any machine, and copy that folder "
                          "to one of these places, or name it with --models"));
}

}  // namespace edgert::runner
