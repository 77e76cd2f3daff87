#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "edgert/names.h"

namespace edgert {

// How far ONNX Runtime rewrites the graph as it loads.
enum class Optimization { kOff, kBasic, kExtended, kAll };
EDGERT_NAMED_ENUM(Optimization);

// What runs an ONNX model. kAuto takes edgert's own engine where that supports the whole graph and
// is the faster, unless another option needs ONNX Runtime.
enum class Engine { kAuto, kEdgert, kOnnxRuntime };
EDGERT_NAMED_ENUM(Engine);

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

  Engine engine = Engine::kAuto;  // For ONNX models.
};

}  // namespace edgert
