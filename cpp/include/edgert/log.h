#pragma once

#include <functional>
#include <string_view>

#include "edgert/api.h"
#include "edgert/names.h"

namespace edgert {

enum class LogLevel { kDebug, kInfo, kWarning, kError };
EDGERT_NAMED_ENUM(LogLevel);

using LogCallback = std::function<void(LogLevel level, std::string_view message)>;

// Where the whole process's log goes. Without a callback it goes nowhere. The callback runs on any
// thread, several at once, and must not wait for edgert. What it throws is ignored.
EDGERT_API void set_log_callback(LogCallback callback);

EDGERT_API void write_log(LogLevel level, std::string_view message) noexcept;

}  // namespace edgert
