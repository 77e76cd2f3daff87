#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "backends/ort/slots.h"
#include "base/shared_library.h"

namespace edgert::ort {

template <typename Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

struct Failure {
  int code;
  std::string message;
};

// One loaded copy of ONNX Runtime. It is never unloaded, because the results that it allocated may
// outlive everything else, and its threads do not survive dlclose.
class Runtime {
 public:
  // `option` may be empty. Throws DeviceUnavailable, saying what was tried.
  static const Runtime& load(const std::filesystem::path& option);

// A slot is null in releases before its own; check `api` first.
// NOLINTBEGIN(bugprone-macro-parentheses): these are parts of a declaration.
#define EDGERT_DECLARE_SLOT(index, since, name, Result, parameters) \
  Result(*name) parameters = nullptr;
  // NOLINTEND(bugprone-macro-parentheses)
  EDGERT_ORT_SLOTS(EDGERT_DECLARE_SLOT)
#undef EDGERT_DECLARE_SLOT

  // Reads and releases a status that is not null.
  Failure take(OrtStatus* status) const;
  // Throws ModelError if `status` is a failure.
  void check(OrtStatus* status) const;
  // Copies and frees a string from the default allocator.
  std::string take(char* text) const;

  // The devices of a provider library, which is loaded the first time. Throws DeviceUnavailable.
  std::vector<const OrtEpDevice*> load_plugin(const std::string& name,
                                              const std::filesystem::path& plugin_path) const;

  const SharedLibrary library;
  int api = 0;                     // The release's minor number, up to kNewestApi.
  std::set<std::string> built_in;  // Providers that were compiled in, and may or may not work.
  std::string version;
  std::string path;
  OrtEnv* env = nullptr;
  OrtAllocator* allocator = nullptr;
  OrtMemoryInfo* cpu_memory = nullptr;

 private:
  struct Plugin {
    std::filesystem::path library;
    std::vector<const OrtEpDevice*> devices;
  };

  explicit Runtime(SharedLibrary opened);
  std::vector<const OrtEpDevice*> all_devices() const;

  mutable std::mutex plugins_mutex_;
  mutable std::map<std::string, Plugin> plugins_;
};

}  // namespace edgert::ort
