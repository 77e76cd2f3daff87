#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/api.h"
#include "edgert/names.h"
#include "edgert/tensor.h"

namespace edgert {

// How far ONNX Runtime rewrites the graph as it loads.
enum class Optimization { kOff, kBasic, kExtended, kAll };
EDGERT_NAMED_ENUM(Optimization);

struct SessionOptions {
  // A name such as "cuda:1", or several with commas between them, in order of preference. Empty:
  // the one that the model implies, which for plain ONNX is "cpu".
  std::string device;
  // Seconds to wait for an Ascend or Kneron device before it counts as lost.
  double timeout = 10;

  // ONNX Runtime.
  int threads = 1;        // Within an operator. They sleep between runs and never spin.
  int inter_threads = 1;  // Above 1, independent branches of the graph run side by side.
  Optimization optimization = Optimization::kAll;
  std::map<std::string, std::string> config;             // Session configuration entries.
  std::map<std::string, std::string> provider_options;   // For the device's execution provider.
  std::map<std::string, std::filesystem::path> plugins;  // Provider libraries, by device name.
  bool strict = false;  // Refuses a model of which the device leaves any part to the CPU.
  std::filesystem::path cache_dir;  // For TensorRT's engines. Empty: the user's cache.
  // Empty: EDGERT_ORT_LIBRARY, then a copy that is already loaded, then the loader's path.
  std::filesystem::path ort_library;

  // Ascend.
  bool blocking = false;  // Runs in start() with aclmdlExecute, instead of queueing on a stream.
  // Empty: EDGERT_ACL_LIBRARY, then the loader's path, then CANN's usual folders.
  std::filesystem::path acl_library;

  // Kneron.
  std::optional<std::uint32_t> model_id;  // Needed if a NEF holds several models.
  std::filesystem::path firmware;  // The SDK's res/firmware folder. Empty: EDGERT_KNERON_FIRMWARE.
  std::filesystem::path kplus_library;  // Empty: EDGERT_KPLUS_LIBRARY, then the loader's path.
};

// For each device that runs a part of the graph, how many nodes it has of each operator.
using NodePlacement = std::map<std::string, std::map<std::string, int>>;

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
  const SessionOptions& options() const;
  const std::string& device() const;
  // Whether software plays the device, so that times say nothing of the hardware.
  bool emulated() const;
  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  const std::map<std::string, std::string>& metadata() const;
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

struct DeviceInfo {
  std::string name;  // For SessionOptions::device.
  bool available = false;
  std::string detail;  // The library in use, or why the device cannot be used.
};

// Tries each backend with the libraries that `options` names.
EDGERT_API std::vector<DeviceInfo> devices(const SessionOptions& options = {});

// Closes every Ascend session and, unless another library started ACL, finalises it. Call it before
// main() returns, since ACL cannot be shut down safely from a static destructor. Those sessions
// then throw DeviceError, and their requests' input buffers are gone.
EDGERT_API void shutdown_devices() noexcept;

}  // namespace edgert
