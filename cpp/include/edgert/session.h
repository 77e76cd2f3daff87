#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/api.h"
#include "edgert/names.h"
#include "edgert/tensor.h"

namespace edgert {

// How far ONNX Runtime rewrites the graph as it loads.
enum class Optimization { kOff, kBasic, kExtended, kAll };

struct SessionOptions {
  std::string device;     // Empty: the one that the model's format implies, "cpu" for ONNX.
  int threads = 1;        // Within an operator. They sleep between runs and never spin.
  int inter_threads = 1;  // Above 1, independent branches of the graph run side by side.
  Optimization optimization = Optimization::kAll;
  std::map<std::string, std::string> config;  // ONNX Runtime's session configuration entries.
  // Empty: EDGERT_ORT_LIBRARY, then a copy that is already loaded, then the loader's path.
  std::filesystem::path ort_library;
};

struct EDGERT_API TensorInfo {
  std::string name;
  DType dtype = DType::kFloat32;
  Shape shape;                         // -1 marks a free dimension.
  std::vector<std::string> dim_names;  // One for each dimension; empty where it has no name.

  bool is_static() const;
  // "float32 (batch, 3, 224, 224)"
  std::string describe() const;
};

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
  // until wait() returns. On ONNX Runtime the work is done here, on the calling thread.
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
  const std::string& device() const;
  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  const std::map<std::string, std::string>& metadata() const;

  // Inputs are read in place. The outputs are the caller's to keep, even past the session.
  NamedTensors run(const NamedTensors& inputs) const;
  Request request() const;

 private:
  friend class Request;
  class Impl;
  std::shared_ptr<Impl> impl_;
};

struct DeviceInfo {
  std::string name;  // For SessionOptions::device.
  bool available = false;
  std::string detail;  // The library in use, or why the device cannot be used.
};

// Tries each backend with the libraries that `options` names.
EDGERT_API std::vector<DeviceInfo> devices(const SessionOptions& options = {});

}  // namespace edgert
