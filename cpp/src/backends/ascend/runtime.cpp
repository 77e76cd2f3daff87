#include "backends/ascend/runtime.h"

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/text.h"

namespace edgert::ascend {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSetUp =
    ". Install Huawei's CANN toolkit or NNRT and its driver, and source its set_env.sh before "
    "starting this process";
constexpr const char* kWhole = "libascendcl.so";
// Newer releases split the library in two.
constexpr const char* kRuntimeHalf = "libacl_rt.so";
constexpr const char* kModelHalf = "libacl_mdl.so";

// The empty path is the loader's own search.
std::vector<fs::path> usual_folders() {
  std::vector<fs::path> roots{environment("ASCEND_HOME_PATH"), environment("ASCEND_TOOLKIT_HOME")};
  for (const std::string& home : {std::string("/usr/local"), environment("HOME")}) {
    for (const char* install : {"cann", "ascend-toolkit/latest", "nnrt/latest"})
      roots.push_back(fs::path(home) / "Ascend" / install);
  }
  std::vector<fs::path> folders{fs::path()};
  for (const fs::path& root : roots) {
    for (const char* folder : {"lib64", "runtime/lib64", "acllib/lib64"}) {
      if (root.is_absolute()) folders.push_back(root / folder);
    }
  }
  return folders;
}

SharedLibrary find_library(const fs::path& option) {
  constexpr LibrarySetting kSetting{"acl_library", "EDGERT_ACL_LIBRARY", "the library", kSetUp};
  if (auto chosen = SharedLibrary::chosen(option, kSetting)) return chosen;
  std::string why;
  for (const fs::path& folder : usual_folders()) {
    for (const char* name : {kWhole, kRuntimeHalf}) {
      std::error_code ignored;
      if (!folder.empty() && !fs::exists(folder / name, ignored)) continue;
      SharedLibrary library = SharedLibrary::open(folder / name);
      if (library) return library;
      // A copy that is there but does not load says more than the bare name's failure.
      if (why.empty() || !folder.empty()) why = library.failure();
    }
  }
  throw DeviceUnavailable(concat("Ascend's library, ", kWhole, ", cannot be loaded (", why, ")",
                                 kSetUp, ", or set EDGERT_ACL_LIBRARY to its path"));
}

SharedLibrary other_half(const SharedLibrary& library) {
  const fs::path path = library.path();
  const bool is_runtime = path.filename() == kRuntimeHalf;
  if (!is_runtime && path.filename() != kModelHalf) return {};
  auto other = SharedLibrary::open(path.parent_path() / (is_runtime ? kModelHalf : kRuntimeHalf));
  if (other) return other;
  throw DeviceUnavailable(
      concat("cannot load the rest of ", path.string(), ": ", other.failure(), kSetUp));
}

struct Loaded {
  std::mutex mutex;
  std::map<void*, std::unique_ptr<Runtime>> runtimes;
};

// Never destroyed: a thread may still be running a model while the process exits.
Loaded& loaded() {
  static auto& instance = *new Loaded();
  return instance;
}

}  // namespace

Runtime::Runtime(const SharedLibrary& first, const SharedLibrary& second) : path_(first.path()) {
#define EDGERT_FIND(name, Result, parameters) \
  first.find(#name, (name).call);             \
  second.find(#name, (name).call);
#define EDGERT_REQUIRE(name, Result, parameters) \
  if (!(name)) throw DeviceUnavailable(path_ + " is not AscendCL: it has no " #name);
  EDGERT_ACL_REQUIRED(EDGERT_FIND)
  EDGERT_ACL_OPTIONAL(EDGERT_FIND)
  EDGERT_ACL_REQUIRED(EDGERT_REQUIRE)
#undef EDGERT_FIND
#undef EDGERT_REQUIRE
}

const Runtime& Runtime::start(const fs::path& library) {
  const std::lock_guard lock(loaded().mutex);
  const SharedLibrary first = find_library(library);
  std::unique_ptr<Runtime>& runtime = loaded().runtimes[first.handle()];
  if (!runtime) runtime.reset(new Runtime(first, other_half(first)));
  if (!runtime->process_.load()) runtime->initialise();
  if (runtime->forked()) {
    throw DeviceUnavailable(
        "Ascend cannot be used in a process that was forked after ACL had started; use the spawn "
        "start method");
  }
  return *runtime;
}

void Runtime::initialise() {
  constexpr int kStubLibrary = 100039;
  const int code = aclInit.call(nullptr);
  if (code != 0 && code != kRepeatInit) {
    throw DeviceUnavailable(
        concat(failure(aclInit.name, concat("with ", code)), " (", path_, ")",
               code == kStubLibrary
                   ? ". That copy is only a stub to link against; is the driver installed?"
                   : ""));
  }
  forget_failure();
  ours_ = code == 0;
  process_ = Process{ForkDetector()};
}

void Runtime::finalise_all() noexcept {
  const std::lock_guard lock(loaded().mutex);
  for (const auto& [handle, runtime] : loaded().runtimes) {
    if (!runtime || !runtime->process_.load() || runtime->forked()) continue;
    const int code = runtime->ours_ ? runtime->aclFinalize.call() : 0;
    if (code != 0 && code != kRepeatFinalize)
      write_log(LogLevel::kWarning, concat("aclFinalize failed with ", code));
    runtime->process_ = Process{};
  }
}

bool Runtime::forked() const {
  const Process process = process_.load();
  return process && process->forked();
}

std::uint32_t Runtime::device_count() const {
  std::uint32_t count = 0;
  const std::string why = attempt(aclrtGetDeviceCount, &count);
  if (why.empty() && count > 0) return count;
  throw DeviceUnavailable(concat(path_, " finds no Ascend device",
                                 why.empty() ? "" : " (" + why + ")",
                                 "; see `npu-smi info` and ASCEND_RT_VISIBLE_DEVICES"));
}

std::string Runtime::chip() const {
  const char* name = aclrtGetSocName ? aclrtGetSocName.call() : nullptr;
  return name == nullptr ? "" : name;
}

std::string Runtime::describe() const {
  std::int32_t major = 0;
  std::int32_t minor = 0;
  std::int32_t patch = 0;
  check<DeviceUnavailable>(aclrtGetVersion, &major, &minor, &patch);
  const std::string name = chip();
  return concat(name, name.empty() ? "" : ", ", "ACL ", major, ".", minor, ".", patch, " (", path_,
                ")");
}

std::string Runtime::failure(const char* function, const std::string& how) const {
  const char* text = aclGetRecentErrMsg ? aclGetRecentErrMsg.call() : nullptr;
  const std::string_view words = trimmed(text == nullptr ? "" : text);
  return concat(function, " failed ", how, words.empty() ? "" : ": ", words);
}

void Runtime::forget_failure() const {
  if (aclGetRecentErrMsg) aclGetRecentErrMsg.call();
}

}  // namespace edgert::ascend
