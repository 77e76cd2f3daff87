// Choosing a gear, and running a model.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "acl/structs.h"
#include "acl/world.h"

using namespace stand_in;
using namespace stand_in::acl;

namespace {

template <typename Number>
float number_at(const std::uint8_t* bytes) {
  Number value{};
  std::memcpy(&value, bytes, sizeof value);
  return static_cast<float>(value);
}

float read_value(int type, const std::uint8_t* bytes) {
  if (type == 1) {
    const int exponent = bytes[1] >> 2 & 31;
    const int mantissa = (bytes[1] & 3) << 8 | bytes[0] | (exponent == 0 ? 0 : 1024);
    return std::ldexp(static_cast<float>(bytes[1] < 128 ? mantissa : -mantissa),
                      std::max(exponent, 1) - 25);
  }
  const std::map<int, float (*)(const std::uint8_t*)> readers{
      {0, number_at<float>},        {2, number_at<std::int8_t>},  {3, number_at<std::int32_t>},
      {4, number_at<std::uint8_t>}, {9, number_at<std::int64_t>}, {11, number_at<double>}};
  return readers.at(type)(bytes);
}

int set_gear(Call& call, std::uint32_t id, Dataset* inputs, std::size_t index, const char* kind,
             const Dims& gear) {
  int code =
      world().datasets.check(call, inputs) ? begin(call, /*needs_context=*/true) : kBadParameter;
  Model* model = find_model(id, code);
  if (model == nullptr) return code;
  call.require(!model->in_use, "changed the gear while work was in flight");
  if (model->gear_kind != kind || index != model->hidden || index >= inputs->buffers.size())
    return fail(145011, "the hidden input is wrong");
  if (gear.size() != model->gears[0].size()) return fail(145012, "the dims are wrong");
  if (std::count(model->gears.begin(), model->gears.end(), gear) == 0)
    return fail(145013, "no such gear");
  const Memory* block = device_memory(call, inputs->buffers[index]->data, 8 * gear.size());
  if (block == nullptr) return kBadParameter;
  std::memcpy(block->data, gear.data(), 8 * gear.size());
  model->gear = inputs->gear = gear;
  return 0;
}

// One inference, from its checks to its results.
class Run {
 public:
  Run(Model& model, Dataset* inputs, Dataset* outputs)
      : model_(&model), in_(inputs), out_(outputs) {}

  int accept(const Call& call, bool blocking) {
    if (!call.require(!model_->in_use, "ran a model that was already running") ||
        !call.require(in_->buffers.size() == model_->inputs.size() &&
                          out_->buffers.size() == model_->outputs.size(),
                      "needs one buffer for each tensor") ||
        !call.require(model_->gears.empty() || !in_->gear.empty(), "ran with no gear set"))
      return kBadParameter;
    for (std::size_t i = 0; i < in_->buffers.size(); ++i) {
      if (const int code = accept_input(call, i)) return code;
    }
    for (std::size_t i = 0; i < out_->buffers.size(); ++i) {
      const Buffer* buffer = out_->buffers[i];
      if (!world().buffers.check(call, buffer)) return kBadParameter;
      if (buffer->data == nullptr && blocking && model_->has_ranges() &&
          !settings().has("never_allocates"))
        continue;
      if (buffer->data == nullptr) return fail(kBadParameter, "an output has no memory");
      Memory* block = device_memory(call, buffer->data, buffer->size);
      if (block == nullptr) return kBadParameter;
      std::memset(block->data, kPoison, block->size);
      used_.push_back(block);
    }
    in_->gear.clear();
    out_->shapes.clear();
    mark(1);
    return 0;
  }

  int finish(Call& call, bool fails) {
    call.work_for(settings().number("delay"));
    mark(-1);
    for (std::size_t i = 0; i < seen_.size(); ++i) {
      call.require(std::equal(seen_[i].begin(), seen_[i].end(), used_[i]->data),
                   "found that an input had changed while its work was queued");
    }
    int code = 0;
    for (std::size_t i = 0; !fails && code == 0 && i < out_->buffers.size(); ++i)
      code = write_output(call, i);
    return code;
  }

 private:
  int accept_input(const Call& call, std::size_t i) {
    const Port& port = model_->inputs[i];
    Dims dims = model_->input_dims(i, in_->gear);
    if (!port.most.empty()) {
      if (in_->shapes.count(i) == 0) return fail(kBadParameter, "an input has no shape");
      dims = in_->shapes.at(i)->dims;
      for (std::size_t axis = 0; axis < port.most.size(); ++axis) {
        if (dims.size() != port.most.size() || dims[axis] < port.least[axis] ||
            (port.most[axis] >= 0 && dims[axis] > port.most[axis]))
          return fail(kBadParameter, "a shape is out of range");
      }
    }
    const Buffer* buffer = in_->buffers[i];
    const std::size_t bytes = product(dims) * element_size(port.type);
    if (!world().buffers.check(call, buffer) ||
        !call.require(buffer->size >= bytes, "was given too few bytes"))
      return kBadParameter;
    Memory* block = device_memory(call, buffer->data, buffer->size);
    if (block == nullptr) return kBadParameter;
    call.require(i != model_->hidden || std::memcmp(block->data, in_->gear.data(), bytes) == 0,
                 "found the hidden input overwritten");
    used_.push_back(block);
    dims_.push_back(dims);
    seen_.emplace_back(block->data, block->data + bytes);
    return 0;
  }

  void mark(int step) {
    model_->in_use = step > 0;
    in_->queued += step;
    out_->queued += step;
    for (Memory* block : used_) block->queued += step;
  }

  // An echo may keep its input's type. Everything else is float32.
  int write_output(const Call& call, std::size_t i) {
    const Port& port = model_->outputs[i];
    const std::vector<std::uint8_t>& given = seen_[port.source];
    const int type = model_->inputs[port.source].type;
    Values input{dims_[port.source], {}};
    for (std::size_t at = 0; at < given.size(); at += element_size(type))
      input.data.push_back(read_value(type, &given[at]));
    const Values output = compute(port.operation, input);
    const std::size_t bytes = product(output.dims) * element_size(port.type);
    Buffer& buffer = *out_->buffers[i];
    if (buffer.data == nullptr && bytes != 0) buffer = {allocate(/*on_device=*/true, bytes), bytes};
    if (buffer.size < bytes) {
      call.require(model_->has_ranges(), "was given too few bytes for an output");
      return fail(kBadParameter, "an output's buffer is too small");
    }
    const auto* from =
        port.type == 0 ? reinterpret_cast<const std::uint8_t*>(output.data.data()) : given.data();
    if (bytes != 0) std::copy_n(from, bytes, world().memory.at(buffer.data).data);
    if (model_->has_ranges())
      out_->shapes[i] = std::make_unique<TensorDesc>(TensorDesc{output.dims});
    return 0;
  }

  Model* model_;
  Dataset* in_;
  Dataset* out_;
  std::vector<Memory*> used_;  // The inputs' first.
  std::vector<Dims> dims_;
  std::vector<std::vector<std::uint8_t>> seen_;
};

int execute(Call& call, std::uint32_t id, Dataset* inputs, Dataset* outputs, Stream* stream) {
  if (!world().datasets.check(call, inputs) || !world().datasets.check(call, outputs))
    return kBadParameter;
  int code = begin(call, /*needs_context=*/true);
  Model* model = find_model(id, code);
  if (model == nullptr) return code;
  Run run(*model, inputs, outputs);
  code = run.accept(call, stream == nullptr);
  if (code != 0) return code;
  if (stream == nullptr) return run.finish(call, /*fails=*/false);
  stream->queue.emplace_back(
      [run](Call& sync, bool fails) mutable { return run.finish(sync, fails); });
  return 0;
}

}  // namespace

extern "C" {

int aclmdlSetDynamicBatchSize(std::uint32_t id, Dataset* inputs, std::size_t index,
                              std::uint64_t batch) {
  Call call(__func__);
  return set_gear(call, id, inputs, index, "batch", {static_cast<std::int64_t>(batch)});
}

int aclmdlSetDynamicHWSize(std::uint32_t id, Dataset* inputs, std::size_t index,
                           std::uint64_t height, std::uint64_t width) {
  Call call(__func__);
  return set_gear(call, id, inputs, index, "size",
                  {static_cast<std::int64_t>(height), static_cast<std::int64_t>(width)});
}

int aclmdlSetInputDynamicDims(std::uint32_t id, Dataset* inputs, std::size_t index,
                              const aclmdlIODims* dims) {
  Call call(__func__);
  return set_gear(call, id, inputs, index, "dims", {dims->dims, dims->dims + dims->dimCount});
}

int aclmdlExecute(std::uint32_t id, const Dataset* inputs, Dataset* outputs) {
  Call call(__func__);
  return execute(call, id, const_cast<Dataset*>(inputs), outputs, nullptr);
}

int aclmdlExecuteAsync(std::uint32_t id, const Dataset* inputs, Dataset* outputs, Stream* stream) {
  Call call(__func__);
  if (!world().streams.check(call, stream)) return kBadParameter;
  if (stream->context != current_context()) return fail(107003, "the stream is another context's");
  return execute(call, id, const_cast<Dataset*>(inputs), outputs, stream);
}

}  // extern "C"
