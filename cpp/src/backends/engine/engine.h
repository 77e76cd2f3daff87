// edgert's own engine, which runs small float32 convolutional networks from ONNX files on one core.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "backends/backend.h"
#include "backends/engine/plan/take.h"

namespace edgert::engine {

struct Opened {
  std::unique_ptr<backends::DeviceSession> session;  // Null if the engine does not take the file.
  // Why not, as a clause: "node 'attention/Einsum_3' (Einsum): the operator is not supported".
  std::string refusal;
};

// Opens the same file on another engine. Called at most once, from whichever thread is running.
using Fallback =
    std::function<std::unique_ptr<backends::DeviceSession>(const std::string& refusal)>;

// A damaged file is refused like an unsupported one, and nothing is thrown for either.
//
// A model with free dimensions is planned at the first run of each shape. A shape that proves
// unsupported then runs on `fallback`. Without one, that run throws ModelError and names the node.
Opened open(const std::filesystem::path& path, Take take, Fallback fallback = nullptr);

}  // namespace edgert::engine
