#include "edgert/process.h"

#include <unistd.h>

#include <cstdlib>

namespace edgert {

ForkDetector::ForkDetector() noexcept : process_(getpid()) {}

bool ForkDetector::forked() const noexcept { return process_ != getpid(); }

std::string environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

std::optional<std::filesystem::path> cache_folder() {
  if (const std::filesystem::path cache = environment("XDG_CACHE_HOME"); cache.is_absolute())
    return cache / "edgert";
  const std::filesystem::path home = environment("HOME");
  if (home.empty()) return std::nullopt;
  return home / ".cache" / "edgert";
}

}  // namespace edgert
