// The one list of backends.
#include "backends/registry.h"

#include "base/fork.h"
#include "base/text.h"

// A row is the function, in the backend's own folder, that makes it. The first also gets the files
// that no other claims.
#define EDGERT_BACKENDS(ROW) \
  ROW(make_ort_backend)      \
  ROW(make_ascend_backend)   \
  ROW(make_kneron_backend)

namespace edgert {

EDGERT_ENUM_NAMES(OptionKind, "kind of option", "library", "folder", "number")

namespace backends {

#define EDGERT_DECLARE_BACKEND(make) std::unique_ptr<Backend> make();
EDGERT_BACKENDS(EDGERT_DECLARE_BACKEND)
#undef EDGERT_DECLARE_BACKEND

const std::vector<std::unique_ptr<Backend>>& registered() {
  static BriefMutex first_call;  // A child would wait for ever for a static that was being made.
  const std::lock_guard lock(first_call);
  static const auto& all = *[] {
    auto* made = new std::vector<std::unique_ptr<Backend>>();
#define EDGERT_MAKE_BACKEND(make) made->push_back(make());
    EDGERT_BACKENDS(EDGERT_MAKE_BACKEND)
#undef EDGERT_MAKE_BACKEND
    return made;
  }();
  return all;
}

const Backend& backend_by_suffix(const std::filesystem::path& path) {
  const std::string suffix = lower_case(path.extension().string());
  for (const auto& backend : registered()) {
    if (backend->info.suffix == suffix) return *backend;
  }
  return *registered().front();
}

std::string those_that(bool BackendInfo::* ability, std::string_view BackendInfo::* word) {
  std::string listed;
  for (const BackendInfo* info : all_backends()) {
    if (info->*ability) listed.append(listed.empty() ? "" : " or ").append(info->*word);
  }
  return listed;
}

}  // namespace backends

std::vector<const BackendInfo*> all_backends() {
  std::vector<const BackendInfo*> infos;
  infos.reserve(backends::registered().size());
  for (const auto& backend : backends::registered()) infos.push_back(&backend->info);
  return infos;
}

const BackendInfo& backend_for(const std::filesystem::path& model) {
  return backends::backend_by_suffix(model).info;
}

std::vector<DeviceInfo> devices(const SessionOptions& options) {
  const ForkGuard guard;
  std::vector<DeviceInfo> found;
  for (const auto& backend : backends::registered()) {
    for (DeviceInfo& each : backend->probe(options)) found.push_back(std::move(each));
  }
  return found;
}

void shutdown_devices() noexcept {
  const ForkGuard guard(std::nothrow);
  if (fork_cut_work_short()) return;
  for (const auto& backend : backends::registered()) backend->shutdown();
}

}  // namespace edgert
