// Gives a compiled model back the names, order and recipes of the ONNX file that it came from.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "backends/backend.h"
#include "edgert/sidecar.h"

namespace edgert::backends {

// For each of a session's tensors, the index that the device has for it.
struct DeviceOrder {
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;
};

enum class Compiler {
  kKeepsTensors,     // Their order and shapes; only names change.
  kReshapesTensors,  // And may reorder them.
};

// `info` comes in as the device describes the model. The entry of `sidecar` for `id`, if there is
// one, then renames and reorders its tensors and fills its metadata.
DeviceOrder restore_source_names(const std::vector<StoredModel>& sidecar,
                                 std::optional<std::uint32_t> id, Compiler compiler,
                                 ModelInfo& info);

}  // namespace edgert::backends
