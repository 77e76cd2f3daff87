#include "backends/ort/runtime.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

#include "backends/ort/log_capture.h"
#include "backends/ort/telemetry.h"
#include "base/text.h"
#include "edgert/error.h"

namespace edgert::ort {
namespace {

// Any later slot is guarded by one of these two constants.
#define EDGERT_CHECK_SINCE(index, since, name, Result, parameters) \
  static_assert((since) <= kOldestApi || (since) == kPluginApi || (since) == kPlacementApi);
EDGERT_ORT_SLOTS(EDGERT_CHECK_SINCE)
#undef EDGERT_CHECK_SINCE

struct ApiBase {
  void* const* (*get_api)(std::uint32_t version);
  const char* (*get_version)();
};

SharedLibrary find_library(const std::filesystem::path& option) {
  constexpr LibrarySetting kSetting{"ort_library", "EDGERT_ORT_LIBRARY", "the ONNX Runtime library",
                                    ""};
  if (auto chosen = SharedLibrary::chosen(option, kSetting, Binding::kNow)) return chosen;
  const std::string plain = "libonnxruntime.so";
  std::string why;
  for (const std::string& name : {SharedLibrary::already_loaded(plain), plain + ".1", plain}) {
    if (name.empty()) continue;
    SharedLibrary library = SharedLibrary::open(name, Binding::kNow);
    if (library) return library;
    if (why.empty()) why = library.failure();
  }
  throw DeviceUnavailable(
      concat("ONNX Runtime was not found (", why,
             "). Install edgert's `cpu` extra (the onnxruntime package, 1.20 or later), or set "
             "EDGERT_ORT_LIBRARY to the path of libonnxruntime.so"));
}

// ONNX Runtime's messages begin with the place in its source, and the signature of the function.
std::string without_source_places(const std::string& message) {
  std::string plain;
  for (std::string_view line : split(message, '\n')) {
    const std::size_t start = line.find("/onnxruntime_src/");
    const std::size_t end = line.find("[ONNXRuntimeError]", start);
    if (!plain.empty()) plain += '\n';
    if (end != std::string_view::npos) {
      plain += line.substr(0, start);
      line.remove_prefix(end);
    }
    plain += line;
  }
  return std::string(trimmed(plain));
}

}  // namespace

Runtime::Runtime(SharedLibrary opened) : library(std::move(opened)), path(library.path()) {
  const ApiBase* (*get_base)() = nullptr;
  library.find("OrtGetApiBase", get_base);
  if (get_base == nullptr) {
    throw DeviceUnavailable(concat(path, " is not ONNX Runtime: it has no OrtGetApiBase"));
  }
  const ApiBase& base = *get_base();
  version = base.get_version();
  // Asking for an API that the library lacks makes it print, so the version is checked first.
  const long minor =
      version.rfind("1.", 0) == 0 ? std::strtol(version.c_str() + 2, nullptr, 10) : kNewestApi;
  api = static_cast<int>(std::min<long>(minor, kNewestApi));
  void* const* table = api < kOldestApi ? nullptr : base.get_api(api);
  if (table == nullptr) {
    throw DeviceUnavailable(concat(path, " is ONNX Runtime ", version, ", but edgert needs 1.",
                                   kOldestApi, " or later"));
  }
#define EDGERT_READ_SLOT(index, since, name, Result, parameters) \
  if ((since) <= api) (name) = reinterpret_cast<decltype(name)>(table[index]);
  EDGERT_ORT_SLOTS(EDGERT_READ_SLOT)
#undef EDGERT_READ_SLOT

  check(CreateEnvWithCustomLogger(receive_log, nullptr, kLogError, "edgert", &env));
  check(DisableTelemetryEvents(env));
  check(GetAllocatorWithDefaultOptions(&allocator));
  check(CreateCpuMemoryInfo(kDeviceAllocator, kDefaultMemory, &cpu_memory));
  char** providers = nullptr;
  int count = 0;
  check(GetAvailableProviders(&providers, &count));
  built_in.insert(providers, providers + count);
  check(ReleaseAvailableProviders(providers, count));
}

std::vector<const OrtEpDevice*> Runtime::all_devices() const {
  const OrtEpDevice* const* devices = nullptr;
  std::size_t count = 0;
  check(GetEpDevices(env, &devices, &count));
  return {devices, devices + count};
}

std::vector<const OrtEpDevice*> Runtime::load_plugin(
    const std::string& name, const std::filesystem::path& plugin_path) const {
  if (api < kPluginApi) {
    throw DeviceUnavailable(concat("ONNX Runtime ", version, " cannot load the plugin ",
                                   plugin_path.string(), ", as 1.", kPluginApi, " and later can"));
  }
  // ONNX Runtime would look for a relative path beside its own library.
  std::error_code failure;
  const std::filesystem::path file = std::filesystem::canonical(plugin_path, failure);
  const std::string cannot_load = concat("cannot load the plugin ", plugin_path.string(), ": ");
  if (failure) throw DeviceUnavailable(cannot_load + failure.message());

  const std::lock_guard lock(plugins_mutex_);
  if (const auto loaded = plugins_.find(name); loaded != plugins_.end()) {
    if (loaded->second.library == file) return loaded->second.devices;
    throw DeviceUnavailable(concat(cannot_load, "this process already uses ",
                                   loaded->second.library.string(), " for that device"));
  }
  const std::vector<const OrtEpDevice*> before = all_devices();
  if (OrtStatus* status = RegisterExecutionProviderLibrary(env, name.c_str(), file.c_str()))
    throw DeviceUnavailable(cannot_load + take(status).message);
  Plugin& plugin = plugins_[name] = {file, {}};
  for (const OrtEpDevice* device : all_devices()) {
    if (std::find(before.begin(), before.end(), device) == before.end())
      plugin.devices.push_back(device);
  }
  return plugin.devices;
}

const Runtime& Runtime::load(const std::filesystem::path& option) {
  static std::mutex mutex;
  // Never destroyed: a thread may still be running a model while the process exits.
  static auto& runtimes = *new std::map<void*, const Runtime*>();
  const std::lock_guard lock(mutex);
  disable_telemetry();
  SharedLibrary found = find_library(option);
  const Runtime*& runtime = runtimes[found.handle()];
  if (runtime == nullptr) runtime = new Runtime(std::move(found));
  return *runtime;
}

Failure Runtime::take(OrtStatus* status) const {
  const Owned<OrtStatus> owned(status, ReleaseStatus);
  return {GetErrorCode(status), without_source_places(GetErrorMessage(status))};
}

void Runtime::check(OrtStatus* status) const {
  if (status != nullptr) throw ModelError(concat("ONNX Runtime: ", take(status).message));
}

std::string Runtime::take(char* text) const {
  std::string copy = text == nullptr ? "" : text;
  if (text != nullptr) check(AllocatorFree(allocator, text));
  return copy;
}

}  // namespace edgert::ort
