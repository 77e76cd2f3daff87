#include "edgert/log.h"

#include <memory>
#include <utility>

namespace edgert {

EDGERT_ENUM_NAMES(LogLevel, "log level", "debug", "info", "warning", "error")

namespace {

// Never destroyed: a worker may still log while the process exits.
std::shared_ptr<const LogCallback>& current() {
  static auto& callback = *new std::shared_ptr<const LogCallback>();
  return callback;
}

}  // namespace

void set_log_callback(LogCallback callback) {
  std::atomic_store(&current(),
                    callback ? std::make_shared<const LogCallback>(std::move(callback)) : nullptr);
}

void write_log(LogLevel level, std::string_view message) noexcept {
  try {
    if (const auto callback = std::atomic_load(&current())) (*callback)(level, message);
  } catch (...) {  // NOLINT(bugprone-empty-catch): a log has nowhere to report its own failure.
  }
}

}  // namespace edgert
