#include "backends/backend.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "backends/ort/file_metadata.h"
#include "backends/ort/model_info.h"
#include "backends/ort/runtime.h"
#include "edgert/error.h"
#include "stored_options.h"
#include "text.h"

namespace edgert::ort {
namespace {

using backends::DeviceRequest;
using backends::DeviceSession;
using backends::ModelInfo;

Owned<OrtSessionOptions> make_options(const Runtime& ort, const SessionOptions& options) {
  constexpr std::array kLevels{0, 1, 2, 99};  // In the order of Optimization.
  OrtSessionOptions* made = nullptr;
  ort.check(ort.CreateSessionOptions(&made));
  Owned<OrtSessionOptions> owned(made, ort.ReleaseSessionOptions);
  ort.check(ort.SetIntraOpNumThreads(made, options.threads));
  ort.check(ort.SetInterOpNumThreads(made, options.inter_threads));
  if (options.inter_threads > 1) ort.check(ort.SetSessionExecutionMode(made, kParallelExecution));
  ort.check(ort.SetSessionGraphOptimizationLevel(
      made, kLevels.at(static_cast<std::size_t>(options.optimization))));
  // Between the frames of a camera, spinning threads would burn a core each.
  auto config = options.config;
  config.emplace("session.intra_op.allow_spinning", "0");
  config.emplace("session.inter_op.allow_spinning", "0");
  for (const auto& [key, value] : config) {
    ort.check(ort.AddSessionConfigEntry(made, key.c_str(), value.c_str()));
  }
  return owned;
}

Owned<OrtSession> load_model(const Runtime& ort, const std::filesystem::path& path,
                             SessionOptions options) {
  options.config = with_stored_options(std::move(options.config), read_file_metadata(path));
  OrtSession* session = nullptr;
  if (OrtStatus* status =
          ort.CreateSession(ort.env, path.c_str(), make_options(ort, options).get(), &session)) {
    const Failure failure = ort.take(status);
    throw ModelError(
        concat("cannot load ", path.string(), ": ",
               failure.code == kInvalidProtobuf
                   ? "it is not an ONNX model, or it is cut off or damaged"
                   : concat("ONNX Runtime ", ort.version, " says: ", failure.message)));
  }
  return {session, ort.ReleaseSession};
}

std::vector<const char*> names_of(const std::vector<TensorInfo>& tensors) {
  std::vector<const char*> names(tensors.size());
  std::transform(tensors.begin(), tensors.end(), names.begin(),
                 [](const TensorInfo& tensor) { return tensor.name.c_str(); });
  return names;
}

bool lies_in(const void* address, const Tensor& tensor) {
  return reinterpret_cast<std::uintptr_t>(address) -
             reinterpret_cast<std::uintptr_t>(tensor.data()) <
         tensor.bytes();
}

class OrtDeviceSession final : public DeviceSession {
 public:
  OrtDeviceSession(const std::filesystem::path& path, const SessionOptions& options)
      : ort_(Runtime::load(options.ort_library)),
        session_(load_model(ort_, path, options)),
        info_(read_model_info(ort_, session_.get())),
        input_names_(names_of(info_.inputs)),
        output_names_(names_of(info_.outputs)),
        threads_process_(options.threads > 1 || options.inter_threads > 1 ? getpid() : 0) {}

  ~OrtDeviceSession() override {
    // Releasing would wait for threads that exist only in the parent.
    if (lost_threads()) [[maybe_unused]]
      const OrtSession* abandoned = session_.release();
  }

  const ModelInfo& info() const override { return info_; }
  std::unique_ptr<DeviceRequest> request() override;

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const {
    if (lost_threads()) {
      throw DeviceError(
          "this session's threads were left behind by fork(); open it in the child process, or "
          "use threads=1");
    }
    std::vector<Owned<OrtValue>> owned;
    std::vector<const OrtValue*> given;
    owned.reserve(inputs.size() + output_names_.size());
    given.reserve(inputs.size());
    for (const Tensor& input : inputs) given.push_back(owned.emplace_back(wrap(input)).get());

    // Outputs are left for ONNX Runtime to allocate, and then handed on without a copy.
    std::vector<OrtValue*> made(output_names_.size());
    OrtStatus* status = ort_.Run(session_.get(), nullptr, input_names_.data(), given.data(),
                                 given.size(), output_names_.data(), made.size(), made.data());
    for (OrtValue* value : made) owned.emplace_back(value, ort_.ReleaseValue);
    if (status != nullptr) {
      const Failure failure = ort_.take(status);
      if (failure.code == kInvalidArgument) throw InvalidInput(concat("run: ", failure.message));
      throw ModelError(concat("the model failed while running: ", failure.message));
    }
    std::vector<Tensor> outputs;
    outputs.reserve(made.size());
    for (std::size_t i = 0; i < made.size(); ++i) {
      Tensor output = unwrap(std::move(owned[inputs.size() + i]), info_.outputs[i].dtype);
      // An input that is also an output comes back as the same memory.
      const bool aliased = std::any_of(inputs.begin(), inputs.end(), [&](const Tensor& input) {
        return lies_in(output.data(), input);
      });
      outputs.push_back(aliased ? output.copy() : std::move(output));
    }
    return outputs;
  }

 private:
  bool lost_threads() const { return threads_process_ != 0 && threads_process_ != getpid(); }

  Owned<OrtValue> wrap(const Tensor& tensor) const {
    OrtValue* value = nullptr;
    ort_.check(ort_.CreateTensorWithDataAsOrtValue(ort_.cpu_memory, tensor.data(), tensor.bytes(),
                                                   tensor.shape().data(), tensor.shape().size(),
                                                   element_type(tensor.dtype()), &value));
    return {value, ort_.ReleaseValue};
  }

  Tensor unwrap(Owned<OrtValue> value, DType dtype) const {
    OrtTensorTypeAndShapeInfo* info = nullptr;
    ort_.check(ort_.GetTensorTypeAndShape(value.get(), &info));
    const Owned<OrtTensorTypeAndShapeInfo> owned(info, ort_.ReleaseTensorTypeAndShapeInfo);
    void* data = nullptr;
    ort_.check(ort_.GetTensorMutableData(value.get(), &data));
    return {dtype, read_shape(ort_, info), data, std::move(value)};
  }

  const Runtime& ort_;
  Owned<OrtSession> session_;
  ModelInfo info_;
  std::vector<const char*> input_names_;
  std::vector<const char*> output_names_;
  pid_t threads_process_;  // The process that has this session's threads, or 0 if it has none.
};

class OrtRequest final : public DeviceRequest {
 public:
  explicit OrtRequest(const OrtDeviceSession& session) : session_(session) {}

  Tensor allocate_input(std::size_t index, const Shape& shape) override {
    return {session_.info().inputs[index].dtype, shape};
  }
  void start(const std::vector<Tensor>& inputs) override { outputs_ = session_.run(inputs); }
  std::vector<Tensor> wait() override { return std::exchange(outputs_, {}); }

 private:
  const OrtDeviceSession& session_;
  std::vector<Tensor> outputs_;
};

std::unique_ptr<DeviceRequest> OrtDeviceSession::request() {
  return std::make_unique<OrtRequest>(*this);
}

class OrtBackend final : public backends::Backend {
 public:
  std::vector<DeviceInfo> probe(const SessionOptions& options) const override {
    try {
      const Runtime& ort = Runtime::load(options.ort_library);
      return {{"cpu", true, concat("ONNX Runtime ", ort.version, " (", ort.path, ")")}};
    } catch (const Error& error) {
      return {{"cpu", false, error.what()}};
    }
  }

  std::unique_ptr<DeviceSession> open(const std::filesystem::path& path,
                                      const SessionOptions& options) const override {
    if (!options.device.empty() && options.device != "cpu") {
      throw DeviceUnavailable(concat("the device ", in_quotes(options.device),
                                     " is not available: this release runs models on 'cpu' only"));
    }
    return std::make_unique<OrtDeviceSession>(path, options);
  }
};

}  // namespace
}  // namespace edgert::ort

const edgert::backends::Backend& edgert::backends::ort_backend() {
  static const ort::OrtBackend backend;
  return backend;
}
