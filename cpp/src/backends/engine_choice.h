// An ONNX file runs on edgert's own engine or on ONNX Runtime.
#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "backends/backend.h"
#include "base/fork.h"

namespace edgert::backends {

// Why Engine::kAuto has left a model to ONNX Runtime; empty until it has. A run with a new input
// shape may decide that while another thread asks.
class EngineReason {
 public:
  std::string get() const {
    const std::lock_guard lock(mutex_);
    return text_;
  }
  void set(std::string text) {
    const std::lock_guard lock(mutex_);
    text_ = std::move(text);
  }

 private:
  mutable BriefMutex mutex_;
  std::string text_;
};

// Opens the file on the engine that `options` calls for. `reason` must outlive the session.
std::unique_ptr<DeviceSession> open_on_chosen_engine(const Backend& onnx_runtime,
                                                     const std::filesystem::path& path,
                                                     const SessionOptions& options,
                                                     EngineReason& reason);

}  // namespace edgert::backends
