#include "backends/kneron/loaded_model.h"

#include <algorithm>

#include "backends/kneron/device_preprocessing.h"
#include "base/text.h"

namespace edgert::kneron {
namespace {

const NefModel& choose_model(const std::vector<NefModel>& models, std::optional<std::uint32_t> id) {
  for (const NefModel& model : models) {
    if (id ? model.id == *id : models.size() == 1) return model;
  }
  throw InvalidInput(
      concat(id ? concat("the NEF has no model ", *id) : "the NEF has several models",
             "; set model_id to one of ",
             join(models, ", ", [](const NefModel& model) { return model.id; })));
}

std::vector<TensorInfo> describe(std::string_view kind, const std::vector<Node>& nodes) {
  std::vector<TensorInfo> infos;
  for (const Node& node : nodes) {
    const auto same_name = [&](const Node& other) { return other.name == node.name; };
    const bool named =
        !node.name.empty() && std::count_if(nodes.begin(), nodes.end(), same_name) == 1;
    infos.push_back({named ? node.name : concat(kind, "_", infos.size()), DType::kFloat32,
                     node.onnx_shape, std::vector<std::string>(node.onnx_shape.size())});
  }
  return infos;
}

template <typename Plan>
void plan_each(std::string_view kind, const std::vector<TensorInfo>& tensors, const Plan& plan) {
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    try {
      plan(i);
    } catch (const ModelError& error) {
      throw ModelError(concat(kind, " ", in_quotes(tensors[i].name), ": ", error.what()));
    }
  }
}

}  // namespace

LoadedModel::LoadedModel(std::shared_ptr<Dongle> dongle, std::optional<std::uint32_t> id,
                         const std::vector<StoredModel>& sidecar)
    : dongle_(std::move(dongle)), model_(choose_model(dongle_->connection().models(), id)) {
  const UsbDevice& device = dongle_->device;
  const std::size_t inputs = model_.inputs.size();
  const std::size_t room =
      std::min<std::size_t>(dongle_->connection().input_buffers(), kMostInputs);
  if (inputs == 0 || inputs > room)
    throw ModelError(concat("it has ", inputs, " inputs, but the dongle has buffers for ", room));
  info_.device = device.name();
  info_.inputs = describe("input", model_.inputs);
  info_.outputs = describe("output", model_.outputs);
  info_.overlap = room / inputs > 1 ? 2 : 1;
  if (device.chip == &kKl720 && !device.super_speed)
    info_.warnings.push_back(
        concat(device.name(), " is a KL720 on USB 2, and needs USB 3 for its full speed"));
  order_ = restore_source_names(sidecar, model_.id, backends::Compiler::kReshapesTensors, info_);
  plan_each("input", info_.inputs, [&](std::size_t i) { plan_input(i); });
  plan_each("output", info_.outputs, [&](std::size_t i) {
    outputs_.emplace_back(dongle_->plus, model_.outputs[order_.outputs[i]], info_.outputs[i].shape);
  });
}

void LoadedModel::plan_input(std::size_t input) {
  const Node& described = node(input);
  const Shape& shape = info_.inputs[input].shape;
  if (described.permuted || squeezed(described.shape) != squeezed(shape)) {
    throw ModelError(concat("it is ", to_string(shape),
                            ", but the NPU has its axes in another order, as ",
                            to_string(described.shape), "; compile the model with an NCHW input"));
  }
  std::optional<InputLayout>& layout = layouts_.emplace_back();
  if (!needs_device_preprocessing(described))
    check_fits(layout.emplace(described, *dongle_->device.chip).bytes());
}

const InputLayout& LoadedModel::layout(std::size_t input) const {
  if (const std::optional<InputLayout>& layout = layouts_[input]) return *layout;
  throw ModelError(concat("input ", in_quotes(info_.inputs[input].name),
                          " has an NPU layout that only the dongle can make; run it as a Model "
                          "with on_device, or compile it with another input_fmt"));
}

void LoadedModel::check_fits(std::int64_t bytes) const {
  constexpr std::int64_t kLargestHeader = 140;
  const std::int64_t room = dongle_->connection().input_bytes() - kLargestHeader;
  if (bytes > room)
    throw ModelError(
        concat("the input takes ", bytes, " bytes, but the dongle has room for ", room));
}

std::vector<Tensor> LoadedModel::outputs(std::uint8_t* raw) const {
  std::vector<Tensor> tensors;
  tensors.reserve(outputs_.size());
  for (std::size_t i = 0; i < outputs_.size(); ++i)
    tensors.push_back(outputs_[i].retrieve(order_.outputs[i], raw));
  return tensors;
}

}  // namespace edgert::kneron
