#include "edgert/log.h"

#include <memory>
#include <utility>

#include "base/fork.h"

namespace edgert {

EDGERT_ENUM_NAMES(LogLevel, "log level", "debug", "info", "warning", "error")

namespace {

BriefMutex callback_mutex;

// Needs that mutex. Never destroyed: a worker may still log while the process exits.
std::shared_ptr<const LogCallback>& current() {
  static auto& callback = *new std::shared_ptr<const LogCallback>();
  return callback;
}

}  // namespace

void set_log_callback(LogCallback callback) {
  auto other = callback ? std::make_shared<const LogCallback>(std::move(callback)) : nullptr;
  const std::lock_guard lock(callback_mutex);
  current().swap(other);  // The old one is destroyed after the lock is released.
}

void write_log(LogLevel level, std::string_view message) noexcept {
  try {
    std::unique_lock lock(callback_mutex);
    const std::shared_ptr<const LogCallback> callback = current();
    lock.unlock();
    if (callback) (*callback)(level, message);
  } catch (...) {  // NOLINT(bugprone-empty-catch): a log has nowhere to report its own failure.
  }
}

}  // namespace edgert
