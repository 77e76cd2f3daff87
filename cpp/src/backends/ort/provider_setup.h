// Adds one device's execution provider to a session that is being set up.
#pragma once

#include <filesystem>

#include "backends/ort/providers.h"
#include "backends/ort/runtime.h"

namespace edgert::ort {

// Whether `choice` comes from a plugin library rather than from ONNX Runtime's own build.
bool uses_plugin(const Runtime& ort, const Choice& choice, const SessionOptions& options);

// Throws DeviceUnavailable, with the cause, unless the provider is built in or its plugin loads.
void require_provider(const Runtime& ort, const Choice& choice, const SessionOptions& options);

// Throws DeviceUnavailable with the cause, or InvalidInput for a bad provider option.
void append_provider(const Runtime& ort, OrtSessionOptions* target, const Choice& choice,
                     const SessionOptions& options);

// "the device 'cuda' is not available: <cause>. <What to install>"
std::string unavailable(const Choice& choice, std::string_view cause);

}  // namespace edgert::ort
