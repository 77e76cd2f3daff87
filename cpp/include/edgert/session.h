#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/api.h"
#include "edgert/backends.h"
#include "edgert/manifest.h"
#include "edgert/session_options.h"
#include "edgert/tensor.h"

namespace edgert {

// One set of input buffers on the device. Several requests of one session can run at once.
// It keeps its session alive. Calls from several threads take turns.
class EDGERT_API Request {
 public:
  Request(Request&& other) noexcept;
  Request& operator=(Request&& other) noexcept;
  ~Request();

  // The buffer to write an input into. It starts as zeros and keeps its contents between runs.
  // Without a shape: the buffer last asked for, or else the model's static shape.
  Tensor input(std::string_view name);
  Tensor input(std::string_view name, const Shape& shape);

  // Begins a run. `inputs` stand in for the request's own buffers, this once. No input may change
  // until wait() returns. For an ONNX model the work is done here, on the calling thread.
  void start(const NamedTensors& inputs = {});
  // Ends the run. The outputs are the caller's to keep. A failed run throws here or in start().
  NamedTensors wait();
  // An output of the last finished run.
  Tensor output(std::string_view name) const;

 private:
  friend class Session;
  class Impl;
  explicit Request(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

// A loaded model on one device. Safe to call from several threads; copies share the model.
class EDGERT_API Session {
 public:
  // Throws FileNotFound, ModelError, DeviceUnavailable or InvalidInput.
  explicit Session(const std::filesystem::path& path, const SessionOptions& options = {});

  const std::filesystem::path& path() const;
  const SessionOptions& options() const;
  const BackendInfo& backend() const;
  const std::string& device() const;
  // "edgert", "onnxruntime", or the name of a compiled file's backend. Under Engine::kAuto, it
  // turns from the first to the second once an input shape has had to run there.
  std::string_view engine() const;
  // The node or option for which Engine::kAuto took ONNX Runtime. Empty if it did not.
  std::string engine_reason() const;
  // Whether software plays the device, so that times say nothing of the hardware.
  bool emulated() const;
  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  const std::map<std::string, std::string>& metadata() const;
  // What the model carries, read anew by each call. Throws ModelError for a newer format.
  Manifest manifest() const;
  // Unset if the runtime cannot tell.
  const std::optional<NodePlacement>& placement() const;
  // What worked but is probably not what was meant, for the caller to show. The log has them too.
  const std::vector<std::string>& warnings() const;
  // How many requests it takes to keep the device busy: 1 unless copies can overlap its work.
  int overlap() const;

  // Inputs are read in place. The outputs are the caller's to keep, even past the session.
  NamedTensors run(const NamedTensors& inputs) const;
  Request request() const;

 private:
  friend class Model;
  friend class Request;
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace edgert
