#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "backends/ort/slots.h"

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
  // `library` may be empty. Throws DeviceUnavailable, saying what was tried.
  static const Runtime& load(const std::filesystem::path& library);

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

  std::string version;
  std::string path;
  OrtEnv* env = nullptr;
  OrtAllocator* allocator = nullptr;
  OrtMemoryInfo* cpu_memory = nullptr;

 private:
  explicit Runtime(void* handle);
};

}  // namespace edgert::ort
