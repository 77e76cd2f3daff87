// What Session shares with Request and Model.
#pragma once

#include <optional>
#include <vector>

#include "backends/backend.h"
#include "backends/engine_choice.h"
#include "base/fork.h"
#include "edgert/session.h"
#include "runtime/request_pool.h"

namespace edgert {

// A nested class would otherwise be exported along with Session.
class __attribute__((visibility("hidden"))) Session::Impl {
 public:
  using Buffers = std::vector<std::optional<Tensor>>;  // One for each of the model's inputs.

  Impl(std::filesystem::path file, SessionOptions wanted);

  // The tensors for one run, in the model's order: those given, checked, and `buffers` for the
  // rest.
  std::vector<Tensor> arrange(const NamedTensors& given, const Buffers& buffers) const;
  NamedTensors with_names(std::vector<Tensor> outputs) const;

  const std::filesystem::path path;
  const SessionOptions options;
  const backends::Backend& backend;
  std::optional<OpenDeviceMark> open_device;  // Outlives `device`.
  backends::EngineReason engine_reason;
  const std::unique_ptr<backends::DeviceSession> device;
  const backends::ModelInfo& info;
  // Still right after the process changes its folder.
  const std::filesystem::path location = std::filesystem::absolute(path);
  RequestPool<backends::DeviceRequest> requests;
};

}  // namespace edgert
