#include "backends/backend.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <utility>

#include "backends/ort/file_outline.h"
#include "backends/ort/loader.h"
#include "backends/ort/model_info.h"
#include "backends/ort/probe_model.h"
#include "backends/ort/provider_setup.h"
#include "base/fork.h"
#include "base/text.h"
#include "edgert/error.h"
#include "edgert/log.h"
#include "edgert/process.h"

namespace edgert::ort {
namespace {

using backends::DeviceRequest;
using backends::DeviceSession;
using backends::ModelInfo;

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
  OrtDeviceSession(const Runtime& ort, LoadedModel model, const SessionOptions& options)
      : ort_(ort),
        session_(std::move(model.session)),
        info_(std::move(model.info)),
        input_names_(names_of(info_.inputs)),
        output_names_(names_of(info_.outputs)),
        has_threads_(options.threads > 1 || options.inter_threads > 1 || !on_cpu()) {}

  ~OrtDeviceSession() override {
    const ForkGuard guard(std::nothrow);
    OrtSession* session = session_.release();
    // Releasing would wait for threads that exist only in the parent.
    if (!lost_threads() && !fork_cut_work_short()) ort_.ReleaseSession(session);
  }

  const ModelInfo& info() const override { return info_; }
  std::unique_ptr<DeviceRequest> request() override;

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const {
    if (lost_threads()) {
      throw DeviceError(concat("this session's threads were left behind by fork(); ",
                               on_cpu() ? "open it in the child process, or use threads=1"
                                        : "spawn the process instead"));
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
      if (failure.code == kEngineError && !on_cpu())
        throw DeviceError(concat("the device '", info_.device, "' failed: ", failure.message));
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
  bool on_cpu() const { return info_.device == "cpu"; }
  bool lost_threads() const { return has_threads_ && process_.forked(); }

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
    Shape shape = read_shape(ort_, info);
    // Any thread may drop an output, and that takes the lock of the session's arena.
    const auto release = [&ort = ort_](OrtValue* dropped) {
      const ForkGuard guard(std::nothrow);
      if (!fork_cut_work_short()) ort.ReleaseValue(dropped);
    };
    return {dtype, std::move(shape), data, std::shared_ptr<OrtValue>(value.release(), release)};
  }

  const Runtime& ort_;
  Owned<OrtSession> session_;
  ModelInfo info_;
  std::vector<const char*> input_names_;
  std::vector<const char*> output_names_;
  bool has_threads_;
  ForkDetector process_;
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

// Throws unless the device of `options` gets a small model's answer right.
void try_device(const Runtime& ort, const SessionOptions& options) {
  constexpr float kInput = 3;
  const bool quantized = options.device == "qnn" || options.device == "nnapi";
  const OrtDeviceSession session(ort, load_bytes(ort, probe_model(quantized), options), options);
  const Tensor input(DType::kFloat32, Shape(kProbeShape.begin(), kProbeShape.end()));
  std::fill_n(static_cast<float*>(input.data()), input.bytes() / sizeof(float), kInput);
  const float output = *static_cast<const float*>(session.run({input}).at(0).data());
  if (!(std::abs(output - kInput * kProbeGain) < 0.5F))
    throw DeviceError(concat("it gives ", output, " for ", kInput, " times ", kProbeGain));
}

DeviceInfo probe_device(const std::string& device, const SessionOptions& libraries) {
  SessionOptions options;
  options.device = device;
  options.plugins = libraries.plugins;
  try {
    const Runtime& ort = Runtime::load(libraries.ort_library);
    try_device(ort, options);
    const Choice choice = parse_choices(device, options).front();
    const std::string library = uses_plugin(ort, choice, options)
                                    ? concat("the plugin ", options.plugins.at(device).string())
                                    : concat("ONNX Runtime ", ort.version, " (", ort.path, ")");
    return {device, /*available=*/true,
            concat(is_emulated(choice) ? "emulated, by " : "", library)};
  } catch (const Error& error) {
    // The row already has the device's name.
    const std::string heading = concat("the device '", device, "' is not available: ");
    const std::string why = error.what();
    return {device, /*available=*/false,
            why.substr(starts_with(why, heading) ? heading.size() : 0)};
  }
}

BackendInfo ort_info() {
  BackendInfo info;
  info.name = "onnxruntime";
  info.title = "ONNX Runtime";
  info.hardware = "ONNX Runtime's devices";
  info.suffix = ".onnx";
  info.takes_provider_options = true;
  info.options = {{"ort_library", OptionKind::kLibrary, "The ONNX Runtime library to load."},
                  {"cache_dir", OptionKind::kFolder, "Where TensorRT keeps its engines."}};
  return info;
}

class OrtBackend final : public backends::Backend {
 public:
  OrtBackend() : Backend(ort_info()) {}

  std::vector<std::filesystem::path> weight_files(
      const std::filesystem::path& path) const override {
    std::vector<std::filesystem::path> files;
    for (const std::string& name : read_outline(path).weight_files)
      files.push_back(path.parent_path() / name);
    return files;
  }

  std::vector<DeviceInfo> probe(const SessionOptions& options) const override {
    std::vector<DeviceInfo> found;
    for (const std::string& device : all_devices(options)) {
      found.push_back(
          found.empty() || found.front().available
              ? probe_device(device, options)
              : DeviceInfo{device, /*available=*/false, "it needs ONNX Runtime, as 'cpu' does"});
    }
    return found;
  }

  std::unique_ptr<DeviceSession> open(const std::filesystem::path& path,
                                      const SessionOptions& options) const override {
    const Runtime& ort = Runtime::load(options.ort_library);
    auto session = std::make_unique<OrtDeviceSession>(ort, load_file(ort, path, options), options);
    static std::atomic<bool> told_of_emulator = false;
    if (session->info().emulated && !told_of_emulator.exchange(true)) {
      write_log(LogLevel::kWarning,
                "on this machine 'qnn' is Qualcomm's emulator, whose times say nothing of a chip");
    }
    return session;
  }

  std::unique_ptr<DeviceSession> open_bytes(const std::string& bytes,
                                            const SessionOptions& options) const override {
    const Runtime& ort = Runtime::load(options.ort_library);
    return std::make_unique<OrtDeviceSession>(ort, load_bytes(ort, bytes, options), options);
  }
};

}  // namespace
}  // namespace edgert::ort

namespace edgert::backends {

std::unique_ptr<Backend> make_ort_backend() { return std::make_unique<ort::OrtBackend>(); }

}  // namespace edgert::backends
