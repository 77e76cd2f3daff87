#pragma once

#include <filesystem>
#include <memory>

#include "backends/backend.h"
#include "backends/engine_choice.h"

namespace edgert::backends {

// Checks `options`, and opens the file on the first of their devices that can run it. `backend` is
// the file's. Throws rather than use a device that was not asked for. `engine_reason` must outlive
// the session.
std::unique_ptr<DeviceSession> open_session(const Backend& backend,
                                            const std::filesystem::path& path,
                                            const SessionOptions& options,
                                            EngineReason& engine_reason);

}  // namespace edgert::backends
