// What a vendor runtime provides. Session checks names, types and shapes before any of it is
// called.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "edgert/backends.h"
#include "edgert/tensor.h"

namespace edgert {
class Preprocess;
}

namespace edgert::backends {

class FrameWriter;

class DeviceRequest {
 public:
  virtual ~DeviceRequest() = default;

  // Memory that the device reads with the least copying.
  virtual Tensor allocate_input(std::size_t index, const Shape& shape) = 0;
  // Takes one tensor for each input, in order. They stay valid until wait() returns.
  virtual void start(const std::vector<Tensor>& inputs) = 0;
  // Returns one tensor for each output, in order, that no later run changes.
  virtual std::vector<Tensor> wait() = 0;
};

struct ModelInfo {
  std::string device;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::map<std::string, std::string> metadata;
  std::optional<NodePlacement> placement{};
  std::vector<std::string> warnings{};
  int overlap = 1;
  bool emulated = false;
};

// Outlives its requests.
class DeviceSession {
 public:
  virtual ~DeviceSession() = default;

  virtual const ModelInfo& info() const = 0;
  virtual std::unique_ptr<DeviceRequest> request() = 0;
  // Null if a tensor of the input's own type is best. `on_device` is ModelOptions's.
  virtual std::shared_ptr<const FrameWriter> frame_writer(std::size_t /*input*/,
                                                          const Preprocess& /*preprocess*/,
                                                          bool /*on_device*/) {
    return nullptr;
  }
};

// A runtime, in a folder of its own and with a row in registry.cpp. Any thread may call it.
class Backend {
 public:
  explicit Backend(BackendInfo described) : info(std::move(described)) {}
  virtual ~Backend() = default;

  // Whether a file that begins with `start` is this backend's, whatever its suffix.
  virtual bool has_signature(std::string_view /*start*/) const { return false; }
  // For model_damage(), which has found the file readable.
  virtual std::optional<std::string> damage(const std::filesystem::path& /*path*/) const {
    return std::nullopt;
  }
  virtual std::vector<std::filesystem::path> weight_files(
      const std::filesystem::path& /*path*/) const {
    return {};
  }

  // The devices that this backend knows, whether or not they work here. Never empty.
  virtual std::vector<DeviceInfo> probe(const SessionOptions& options) const = 0;
  // If it is compiled, `options.device` is one device of its own.
  virtual std::unique_ptr<DeviceSession> open(const std::filesystem::path& path,
                                              const SessionOptions& options) const = 0;
  // For an ONNX model in memory. Null from a backend that runs only compiled files.
  virtual std::unique_ptr<DeviceSession> open_bytes(const std::string& /*bytes*/,
                                                    const SessionOptions& /*options*/) const {
    return nullptr;
  }
  // Its part of shutdown_devices().
  virtual void shutdown() const noexcept {}

  const BackendInfo info;
};

// The 1 of "cuda:1". Throws InvalidInput if anything else follows a colon.
std::optional<std::uint32_t> device_number(std::string_view device);

}  // namespace edgert::backends
