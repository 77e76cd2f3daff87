// Loads a model onto a device, and makes sure that the device is what runs it.
#pragma once

#include <filesystem>
#include <string>

#include "backends/backend.h"
#include "backends/ort/runtime.h"

namespace edgert::ort {

struct LoadedModel {
  Owned<OrtSession> session;
  backends::ModelInfo info;
};

// On the first of the options' devices that works. Throws DeviceUnavailable with each one's reason.
LoadedModel load_file(const Runtime& ort, const std::filesystem::path& path,
                      const SessionOptions& options);

// The same for a model in memory, of which nothing is cached.
LoadedModel load_bytes(const Runtime& ort, const std::string& bytes, const SessionOptions& options);

}  // namespace edgert::ort
