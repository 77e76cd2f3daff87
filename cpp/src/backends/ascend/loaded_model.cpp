#include "backends/ascend/loaded_model.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "backends/ascend/om_header.h"
#include "base/text.h"

namespace edgert::ascend {
namespace {

std::string load_hint(const Runtime& acl, const std::filesystem::path& path) {
  const OmHeader header = OmHeader::read(path);
  if (header.is_zip())
    return "it is a zip archive; if it is in the OM2 format, it needs a recent CANN";
  if (const auto damage = header.damage()) return *damage;
  const std::string chip = acl.chip();
  return concat("it must have been compiled for exactly this chip", chip.empty() ? "" : ", ", chip,
                ", by a CANN no newer than this one");
}

// Returns why it failed, or nothing.
std::string synchronise(const Runtime& acl, void* stream, double timeout) {
  if (!acl.aclrtSynchronizeStreamWithTimeout)
    return acl.attempt(acl.aclrtSynchronizeStream, stream);
  return acl.attempt(acl.aclrtSynchronizeStreamWithTimeout, stream,
                     static_cast<std::int32_t>(std::ceil(timeout * 1000)));
}

}  // namespace

Run::Run(Context& context, const Description& model)
    : outputs(model.outputs.size()),
      input_set(context, model.inputs.size() + (model.gear_input ? 1 : 0)),
      output_set(context, model.outputs.size()) {
  if (model.gear_input) {
    gear_block = Block::on_device(context, model.gear_input->bytes);
    input_set.bind(model.gear_input->index, gear_block.data, gear_block.bytes);
  }
  for (const Port& output : model.outputs) {
    output_shapes.push_back(output.info.shape);
    if (output.bytes == 0 && model.kind == ShapeKind::kRange) continue;
    const Block& block = outputs[output.index] = Block::on_device(context, output.bytes);
    output_set.bind(output.index, block.data, block.bytes);
  }
}

LoadedModel::LoadedModel(std::shared_ptr<Context> context, const std::filesystem::path& path,
                         const SessionOptions& options)
    : context_(std::move(context)),
      acl_(context_->acl),
      blocking_(options.blocking),
      timeout_(options.timeout) {
  const Context::Scope scope(*context_);
  const Runtime& acl = acl_;
  acl.check<DeviceUnavailable>(acl.aclrtCreateStream, &stream_);
  stream_owner_ = context_->own(
      Teardown::kStream, [&acl, stream = stream_] { acl.release(acl.aclrtDestroyStream, stream); });
  try {
    load(path);
  } catch (const ModelError& error) {
    throw ModelError(concat("cannot load ", path.string(), ": ", error.what()));
  }
  // A shutdown can come between a request's start() and its wait().
  queue_owner_ = context_->own(Teardown::kQueuedWork, [&acl, stream = stream_, timeout = timeout_] {
    if (const std::string why = synchronise(acl, stream, timeout); !why.empty())
      write_log(LogLevel::kWarning, why);
  });
}

void LoadedModel::load(const std::filesystem::path& path) {
  const Runtime& acl = acl_;
  if (const auto why = acl.attempt(acl.aclmdlLoadFromFile, path.c_str(), &id_); !why.empty())
    throw ModelError(concat(load_hint(acl, path), " (", why, ")"));
  model_owner_ =
      context_->own(Teardown::kModel, [&acl, id = id_] { acl.release(acl.aclmdlUnload, id); });
  descriptor_ = acl.fetch(acl.aclmdlCreateDesc);
  descriptor_owner_ = context_->own(Teardown::kDescriptor, [&acl, descriptor = descriptor_] {
    acl.release(acl.aclmdlDestroyDesc, descriptor);
  });
  acl.check(acl.aclmdlGetDesc, descriptor_, id_);
  description_ = Description::read(acl, descriptor_);
  if (!description_.gears.empty()) learn_gear_outputs();
  unbounded_ = description_.kind == ShapeKind::kRange &&
               std::any_of(description_.outputs.begin(), description_.outputs.end(),
                           [](const Port& output) { return output.bytes == 0; });
}

// ACL describes the outputs of the largest gear only, which would make them look fixed.
void LoadedModel::learn_gear_outputs() {
  const Run run(*context_, description_);
  for (Gear& gear : description_.gears) {
    set_gear(run, gear);
    for (Port& output : description_.outputs) {
      const Shape& shape = gear.outputs.emplace_back(
          read_dims(acl_, acl_.aclmdlGetCurOutputDims, descriptor_, output.index));
      Shape& shown = output.info.shape;
      for (std::size_t i = 0; i < shown.size(); ++i) {
        if (shape.size() != shown.size() || shape[i] != shown[i]) shown[i] = -1;
      }
    }
  }
}

void LoadedModel::set_gear(const Run& run, const Gear& gear) const {
  void* inputs = run.input_set.handle();
  const std::size_t hidden = description_.gear_input.value().index;
  if (description_.kind == ShapeKind::kBatchGears) {
    acl_.check(acl_.aclmdlSetDynamicBatchSize, id_, inputs, hidden, gear.key[0]);
  } else if (description_.kind == ShapeKind::kSizeGears) {
    acl_.check(acl_.aclmdlSetDynamicHWSize, id_, inputs, hidden, gear.key[0], gear.key[1]);
  } else {
    IoDims dims{};
    dims.count = gear.key.size();
    std::copy(gear.key.begin(), gear.key.end(), dims.dims);
    acl_.check(acl_.aclmdlSetInputDynamicDims, id_, inputs, hidden, &dims);
  }
}

void LoadedModel::describe_inputs(const Run& run, const std::vector<Tensor>& inputs) const {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = description_.inputs[i];
    const Shape& shape = inputs[i].shape();
    const std::unique_ptr<void, void (*)(const void*)> tensor(
        acl_.fetch(acl_.aclCreateTensorDesc, port.type, static_cast<int>(shape.size()),
                   shape.data(), port.format),
        acl_.aclDestroyTensorDesc.call);
    acl_.check(acl_.aclmdlSetDatasetTensorDesc, run.input_set.handle(), tensor.get(), port.index);
  }
}

// Recent releases allocate such outputs, in a blocking run. Older ones need room to be given.
void LoadedModel::execute_unbounded(Run& run) {
  constexpr std::size_t kGenerousBytes = std::size_t{64} << 20;
  std::string why;
  for (const bool allocates : {true, false}) {
    if (acl_allocates_.value_or(allocates) != allocates) continue;
    for (const Port& output : description_.outputs) {
      if (output.bytes != 0) continue;
      Block& block = run.outputs[output.index];
      if (allocates) block = {};
      if (!allocates && block.bytes < kGenerousBytes)
        block = Block::on_device(*context_, kGenerousBytes);
      run.output_set.bind(output.index, block.data, block.bytes);
    }
    const std::string failure =
        acl_.attempt(acl_.aclmdlExecute, id_, run.input_set.handle(), run.output_set.handle());
    for (const Port& output : description_.outputs) {
      if (allocates && output.bytes == 0)
        run.outputs[output.index] = run.output_set.take_allocated(output.index);
    }
    if (failure.empty()) {
      acl_allocates_ = allocates;
      return;
    }
    if (why.empty()) why = failure;
  }
  throw ModelError(why);
}

void LoadedModel::read_output_shapes(Run& run) const {
  for (std::size_t i = 0; description_.kind == ShapeKind::kRange && i < run.outputs.size(); ++i) {
    const void* tensor = acl_.fetch(acl_.aclmdlGetDatasetTensorDesc, run.output_set.handle(), i);
    const std::size_t rank = acl_.aclGetTensorDescNumDims.call(tensor);
    if (rank > kMostEntries) throw ModelError(concat("ACL does not tell the shape of output ", i));
    Shape& shape = run.output_shapes[i];
    shape.resize(rank);
    for (std::size_t axis = 0; axis < rank; ++axis)
      acl_.check(acl_.aclGetTensorDescDimV2, tensor, axis, &shape[axis]);
  }
}

void LoadedModel::begin(Run& run, const std::vector<Tensor>& inputs, const Gear* gear) {
  const std::lock_guard lock(mutex_);
  finish_queued();
  check_not_lost();
  run.error = nullptr;
  if (gear != nullptr) {
    set_gear(run, *gear);
    run.output_shapes = gear->outputs;
  }
  if (description_.kind == ShapeKind::kRange) describe_inputs(run, inputs);
  void* in = run.input_set.handle();
  void* out = run.output_set.handle();
  if (!unbounded_ && !blocking_) {
    acl_.check(acl_.aclmdlExecuteAsync, id_, in, out, stream_);
    run.finished = false;
    queued_ = &run;
    return;
  }
  unbounded_ ? execute_unbounded(run) : acl_.check(acl_.aclmdlExecute, id_, in, out);
  read_output_shapes(run);
}

void LoadedModel::end(Run& run) {
  if (run.finished) return;
  const std::lock_guard lock(mutex_);
  if (queued_ == &run) finish_queued();
}

void LoadedModel::abandon(const Run& run) {
  if (run.finished || acl_.forked()) return;
  const std::lock_guard lock(mutex_);
  if (queued_ != &run) return;
  queued_ = nullptr;
  lose("an earlier run on this Ascend device could not be ended");
}

void LoadedModel::lose(const std::string& why) {
  why_lost_ = why;
  lost_ = true;
  context_->hold_everything();
}

void LoadedModel::check_not_lost() const {
  if (lost_) throw DeviceError(why_lost_);
}

void LoadedModel::finish_queued() {
  Run* run = std::exchange(queued_, nullptr);
  if (run == nullptr) return;
  try {
    const auto start = std::chrono::steady_clock::now();
    const std::string why = synchronise(acl_, stream_, timeout_);
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
    // Told by the clock, since the code for a time-out differs between releases.
    if (!why.empty() && waited.count() >= 0.9 * timeout_) {
      lose(concat("the Ascend device gave no answer within ", timeout_, " s (", why, ")"));
    }
    check_not_lost();
    if (!why.empty()) throw ModelError(why);
    read_output_shapes(*run);
  } catch (...) {
    run->error = std::current_exception();
  }
  run->finished = true;
}

}  // namespace edgert::ascend
