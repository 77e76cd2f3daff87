// A compiled model whose last operators run on the CPU, as one session.
#pragma once

#include <filesystem>
#include <memory>

#include "backends/backend.h"

namespace edgert::backends {

// `chip` itself, unless it carries a tail. The result then gives the tail's outputs, which are the
// source model's. `path` is for messages.
std::unique_ptr<DeviceSession> with_tail(std::unique_ptr<DeviceSession> chip,
                                         const std::filesystem::path& path,
                                         const SessionOptions& options);

}  // namespace edgert::backends
