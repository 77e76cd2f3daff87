// What the library needs to know of the process that it runs in.
#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <string>

#include "edgert/api.h"

namespace edgert {

// Remembers the process that made it. A child of fork() inherits every object but none of the
// threads, so whatever owns threads or a device must neither use them nor wait for them there.
class EDGERT_API ForkDetector {
 public:
  ForkDetector() noexcept;

  // True in any process but the one that made it.
  bool forked() const noexcept;

 private:
  int process_;
};

// A mutex that no child inherits locked: fork() waits for its holder, as it does for a model's run.
class EDGERT_API GuardedMutex {
 public:
  // Throws DeviceError in the child of a fork() that gave up waiting, which it does after 2 s.
  void lock();
  void unlock() noexcept;

 private:
  std::mutex mutex_;
};

// Empty if the variable is not set.
EDGERT_API std::string environment(const char* variable);

// edgert's folder in the user's cache, which may not exist yet. Unset if neither XDG_CACHE_HOME nor
// HOME says where that is.
EDGERT_API std::optional<std::filesystem::path> cache_folder();

}  // namespace edgert
