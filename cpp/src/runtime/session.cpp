#include "edgert/session.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>
#include <utility>

#include "backends/model_file.h"
#include "backends/opening.h"
#include "base/fork.h"
#include "base/text.h"
#include "edgert/error.h"
#include "edgert/log.h"
#include "runtime/session_impl.h"

namespace edgert {

namespace {

std::string list_inputs(const std::vector<TensorInfo>& inputs) {
  return join(inputs, ", ", [](const TensorInfo& input) {
    return concat(in_quotes(input.name), " ", input.describe());
  });
}

std::size_t input_index(const std::vector<TensorInfo>& inputs, std::string_view name) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].name == name) return i;
  }
  throw InvalidInput(
      concat("the model has no input ", in_quotes(name), "; it takes ", list_inputs(inputs)));
}

void check_input(const TensorInfo& info, DType dtype, const Shape& shape) {
  const auto agrees = [](std::int64_t needed, std::int64_t got) {
    return needed < 0 || needed == got;
  };
  // An input of unknown rank looks like a scalar, so both are left for the backend to judge.
  const bool fits = info.shape.empty() || std::equal(info.shape.begin(), info.shape.end(),
                                                     shape.begin(), shape.end(), agrees);
  if (fits && dtype == info.dtype) return;
  throw InvalidInput(concat("input ", in_quotes(info.name), " is ", name_of(dtype), " ",
                            to_string(shape), ", but the model needs ", info.describe()));
}

}  // namespace

Session::Impl::Impl(std::filesystem::path file, SessionOptions wanted)
    : path(std::move(file)),
      options(std::move(wanted)),
      backend(backends::backend_of_file(path)),
      device(backends::open_session(backend, path, options, engine_reason)),
      info(device->info()) {
  if (info.device != "cpu") open_device.emplace();
  for (const std::string& warning : info.warnings) write_log(LogLevel::kWarning, warning);
}

std::vector<Tensor> Session::Impl::arrange(const NamedTensors& given,
                                           const Buffers& buffers) const {
  const std::vector<TensorInfo>& infos = info.inputs;
  std::vector<const Tensor*> chosen(infos.size());
  for (const auto& [name, tensor] : given) {
    const std::size_t index = input_index(infos, name);
    if (chosen[index] != nullptr)
      throw InvalidInput(concat("input ", in_quotes(name), " is given twice"));
    check_input(infos[index], tensor.dtype(), tensor.shape());
    chosen[index] = &tensor;
  }
  std::vector<Tensor> tensors;
  tensors.reserve(infos.size());
  for (std::size_t i = 0; i < infos.size(); ++i) {
    if (chosen[i] == nullptr && (buffers.empty() || !buffers[i])) {
      throw InvalidInput(concat("input ", in_quotes(infos[i].name), " is missing; the model takes ",
                                list_inputs(infos)));
    }
    tensors.push_back(chosen[i] != nullptr ? *chosen[i] : buffers[i].value());
  }
  return tensors;
}

NamedTensors Session::Impl::with_names(std::vector<Tensor> outputs) const {
  NamedTensors named;
  named.reserve(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i)
    named.push_back({info.outputs[i].name, std::move(outputs[i])});
  return named;
}

class Request::Impl {
 public:
  explicit Impl(std::shared_ptr<Session::Impl> owner)
      : session(std::move(owner)),
        device(session->device->request()),
        buffers(session->info.inputs.size()) {}

  Tensor buffer(std::size_t index, const Shape& shape) {
    std::optional<Tensor>& kept = buffers[index];
    if (kept && kept->shape() == shape) return *kept;
    check_input(session->info.inputs[index], session->info.inputs[index].dtype, shape);
    const Tensor& made = kept.emplace(device->allocate_input(index, shape));
    std::memset(made.data(), 0, made.bytes());
    return made;
  }

  const std::shared_ptr<Session::Impl> session;
  const std::unique_ptr<backends::DeviceRequest> device;
  GuardedMutex mutex;
  Session::Impl::Buffers buffers;
  std::optional<std::vector<Tensor>> running;  // The inputs, from start() until wait().
  NamedTensors outputs;
};

Request::Request(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Request::Request(Request&& other) noexcept = default;
Request& Request::operator=(Request&& other) noexcept = default;
Request::~Request() = default;

Tensor Request::input(std::string_view name) {
  const std::lock_guard lock(impl_->mutex);
  const std::size_t index = input_index(impl_->session->info.inputs, name);
  if (const std::optional<Tensor>& kept = impl_->buffers[index]) return *kept;
  const TensorInfo& info = impl_->session->info.inputs[index];
  if (!info.is_static()) {
    throw InvalidInput(concat("input ", in_quotes(name), " is ", info.describe(),
                              ", which has a free dimension, so its buffer needs a shape"));
  }
  return impl_->buffer(index, info.shape);
}

Tensor Request::input(std::string_view name, const Shape& shape) {
  const std::lock_guard lock(impl_->mutex);
  return impl_->buffer(input_index(impl_->session->info.inputs, name), shape);
}

void Request::start(const NamedTensors& inputs) {
  const std::lock_guard lock(impl_->mutex);
  if (impl_->running) throw InvalidInput("this request has been started; call wait() first");
  std::vector<Tensor> tensors = impl_->session->arrange(inputs, impl_->buffers);
  impl_->outputs.clear();
  impl_->device->start(tensors);
  impl_->running = std::move(tensors);
}

NamedTensors Request::wait() {
  const std::lock_guard lock(impl_->mutex);
  const auto inputs = std::exchange(impl_->running, std::nullopt);
  if (!inputs) throw InvalidInput("this request is not running; call start() first");
  impl_->outputs = impl_->session->with_names(impl_->device->wait());
  return impl_->outputs;
}

Tensor Request::output(std::string_view name) const {
  const std::lock_guard lock(impl_->mutex);
  if (impl_->outputs.empty()) {
    throw InvalidInput("this request has no outputs yet; call start() and wait() first");
  }
  return find_tensor(impl_->outputs, name);
}

Session::Session(const std::filesystem::path& path, const SessionOptions& options) {
  const ForkGuard guard;
  impl_ = std::make_shared<Impl>(path, options);
}

const std::filesystem::path& Session::path() const { return impl_->location; }
const SessionOptions& Session::options() const { return impl_->options; }
const BackendInfo& Session::backend() const { return impl_->backend.info; }
const std::string& Session::device() const { return impl_->info.device; }
std::string Session::engine_reason() const { return impl_->engine_reason.get(); }
bool Session::emulated() const { return impl_->info.emulated; }
const std::vector<TensorInfo>& Session::inputs() const { return impl_->info.inputs; }
const std::vector<TensorInfo>& Session::outputs() const { return impl_->info.outputs; }
const std::map<std::string, std::string>& Session::metadata() const { return impl_->info.metadata; }
Manifest Session::manifest() const { return Manifest::carried_by(metadata(), inputs(), outputs()); }
const std::optional<NodePlacement>& Session::placement() const { return impl_->info.placement; }
const std::vector<std::string>& Session::warnings() const { return impl_->info.warnings; }
int Session::overlap() const { return impl_->info.overlap; }

std::string_view Session::engine() const {
  const bool is_own =
      !backend().compiled && options().engine != Engine::kOnnxRuntime && engine_reason().empty();
  return is_own ? name_of(Engine::kEdgert) : backend().name;
}

NamedTensors Session::run(const NamedTensors& inputs) const {
  const std::vector<Tensor> tensors = impl_->arrange(inputs, {});
  const ForkGuard guard;
  const auto request = impl_->requests.borrow([&] { return impl_->device->request(); });
  request->start(tensors);
  return impl_->with_names(request->wait());
}

Request Session::request() const { return Request(std::make_unique<Request::Impl>(impl_)); }

}  // namespace edgert
