// The runtimes that edgert drives: which files and devices each takes, and what it can do.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/api.h"
#include "edgert/names.h"
#include "edgert/session_options.h"

namespace edgert {

enum class OptionKind {
  kLibrary,  // The path of the backend's runtime. devices() reads these too.
  kFolder,
  kNumber,  // Whole, and 0 or more.
};
EDGERT_NAMED_ENUM(OptionKind);

// A field of SessionOptions that only one backend reads, for a front end to offer.
struct BackendOption {
  std::string_view keyword;
  OptionKind kind;
  std::string_view help;
};

// Each lives as long as the process.
struct BackendInfo {
  std::string_view name;      // If it is compiled, also the name of its device.
  std::string_view title;     // The name within a sentence.
  std::string_view hardware;  // What it runs on, within a sentence: "Kneron dongles".
  std::string_view suffix;    // Of its files, in lower case and with the dot.
  // It runs only what its vendor's compiler has made. Such a file's manifest is in a sidecar.
  bool compiled = false;
  std::string_view example_target;      // For `edgert compile`, if that can make its files.
  bool holds_several_models = false;    // In one file, where SessionOptions::model_id picks one.
  bool takes_frames = false;            // Its device can preprocess: ModelOptions::on_device.
  bool takes_provider_options = false;  // And SessionOptions::config.
  bool runs_whole_graph = false;        // Its device never leaves a node to the CPU.
  std::vector<BackendOption> options;
};

// ONNX Runtime's comes first.
EDGERT_API std::vector<const BackendInfo*> all_backends();

// By the suffix alone, in either case, so the file need not exist. ONNX Runtime's for a suffix that
// no backend has. A Session also looks at the file's first bytes.
EDGERT_API const BackendInfo& backend_for(const std::filesystem::path& model);

// Why `model` is not a whole file of the kind that its suffix names. Unset if it is, or if only
// loading it would tell. Needs no device. Throws FileNotFound, or ModelError if it cannot be read.
EDGERT_API std::optional<std::string> model_damage(const std::filesystem::path& model);

// The other files in which `model` keeps its weights, whether or not they exist. Empty for a file
// that cannot be read.
EDGERT_API std::vector<std::filesystem::path> weight_files(const std::filesystem::path& model);

// For each device that runs a part of the graph, how many nodes it has of each operator.
using NodePlacement = std::map<std::string, std::map<std::string, int>>;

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
