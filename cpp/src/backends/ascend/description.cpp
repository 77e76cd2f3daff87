#include "backends/ascend/description.h"

#include <algorithm>
#include <array>

#include "base/counts.h"
#include "base/text.h"

namespace edgert::ascend {
namespace {

constexpr std::string_view kGearInput = "ascend_mbatch_shape_data";
constexpr std::string_view kDynamicAippInput = "ascend_dynamic_aipp_data";

DType dtype_of(const Port& port) {
  using Entry = std::pair<int, DType>;
  constexpr std::array kTypes{
      Entry{0, DType::kFloat32},  Entry{1, DType::kFloat16},  Entry{2, DType::kInt8},
      Entry{3, DType::kInt32},    Entry{4, DType::kUint8},    Entry{6, DType::kInt16},
      Entry{7, DType::kUint16},   Entry{8, DType::kUint32},   Entry{9, DType::kInt64},
      Entry{10, DType::kUint64},  Entry{11, DType::kFloat64}, Entry{12, DType::kBool},
      Entry{27, DType::kBfloat16}};
  for (const auto& [type, dtype] : kTypes) {
    if (type == port.type) return dtype;
  }
  throw ModelError(concat(in_quotes(port.info.name), " has ACL's data type ", port.type,
                          ", but edgert takes only bool, integers and floats of 8 to 64 bits"));
}

std::size_t checked_entries(std::size_t count) {
  if (count <= kMostEntries) return count;
  throw ModelError(
      concat("ACL reports ", count, " dimensions or gears, but has room for ", kMostEntries));
}

double bytes_of(const TensorInfo& info) {
  return element_count(info.shape) * static_cast<double>(element_size(info.dtype));
}

void set_shape(Port& port, Shape shape) {
  // A lone -2 is an unknown rank, which Session shows as no dimensions and does not check.
  if (shape == Shape{-2}) {
    shape.clear();
    port.bytes = 0;
  }
  port.info.dim_names.resize(shape.size());
  port.info.shape = std::move(shape);
}

Port read_input(const Runtime& acl, void* descriptor, std::size_t index) {
  Port port;
  port.index = index;
  port.info.name = acl.fetch(acl.aclmdlGetInputNameByIndex, descriptor, index);
  port.bytes = acl.aclmdlGetInputSizeByIndex.call(descriptor, index);
  if (starts_with(port.info.name, kDynamicAippInput)) {
    throw ModelError(
        "it uses dynamic AIPP, which edgert does not drive; compile it with static AIPP or none");
  }
  if (port.info.name == kGearInput) return port;
  port.type = acl.aclmdlGetInputDataType.call(descriptor, index);
  port.format = acl.aclmdlGetInputFormat.call(descriptor, index);
  port.info.dtype = dtype_of(port);
  set_shape(port, read_dims(acl, acl.aclmdlGetInputDims, descriptor, index));
  // Under static AIPP those are the picture's dims, and NV12 takes half of their bytes.
  const bool fills_it =
      port.info.is_static() && bytes_of(port.info) == static_cast<double>(port.bytes);
  if (port.info.dtype != DType::kUint8 || fills_it) return port;
  Shape stored = read_dims(acl, acl.aclmdlGetInputDimsV2, descriptor, index);
  port.is_yuv =
      stored.size() == 4 && port.info.shape.size() == 4 && stored[3] != port.info.shape[3];
  if (port.is_yuv || port.info.is_static()) set_shape(port, std::move(stored));
  return port;
}

Port read_output(const Runtime& acl, void* descriptor, std::size_t index) {
  Port port;
  port.index = index;
  port.info.name = acl.fetch(acl.aclmdlGetOutputNameByIndex, descriptor, index);
  port.bytes = acl.aclmdlGetOutputSizeByIndex.call(descriptor, index);
  port.type = acl.aclmdlGetOutputDataType.call(descriptor, index);
  port.info.dtype = dtype_of(port);
  set_shape(port, read_dims(acl, acl.aclmdlGetOutputDims, descriptor, index));
  return port;
}

// A batch, or a height and width, takes the place of each input's free dimensions.
Gear filling(const std::vector<Port>& inputs, Shape key) {
  Gear gear{std::move(key), {}, {}};
  for (const Port& input : inputs) {
    std::size_t used = 0;
    for (std::int64_t& side : gear.inputs.emplace_back(input.info.shape)) {
      if (side < 0) side = gear.key[used++ % gear.key.size()];
    }
  }
  return gear;
}

Gear splitting(const std::vector<Port>& inputs, Shape key) {
  Gear gear{std::move(key), {}, {}};
  auto next = gear.key.begin();
  bool fits = true;
  for (const Port& input : inputs) {
    for (std::int64_t& side : gear.inputs.emplace_back(input.info.shape)) {
      fits = fits && next != gear.key.end() && (side < 0 || side == *next);
      if (fits) side = *next++;
    }
  }
  if (fits && next == gear.key.end()) return gear;
  throw ModelError(concat("its gear ", to_string(gear.key),
                          " is not its inputs' dims in their order; "
                          "list the inputs in the model's order in atc's --input_shape"));
}

void read_gears(const Runtime& acl, void* descriptor, Description& model) {
  const auto side = [](std::uint64_t value) { return static_cast<std::int64_t>(value); };
  BatchGears batches{};
  acl.check(acl.aclmdlGetDynamicBatch, descriptor, &batches);
  model.kind = ShapeKind::kBatchGears;
  for (std::size_t i = 0; i < checked_entries(batches.count); ++i)
    model.gears.push_back(filling(model.inputs, {side(batches.batch[i])}));
  if (!model.gears.empty()) return;

  SizeGears sizes{};
  acl.check(acl.aclmdlGetDynamicHW, descriptor, kAllInputs, &sizes);
  model.kind = ShapeKind::kSizeGears;
  if (std::any_of(model.inputs.begin(), model.inputs.end(),
                  [](const Port& in) { return in.is_yuv; }))
    throw ModelError("it has a YUV input with gears of image size, which edgert does not drive");
  for (std::size_t i = 0; i < checked_entries(sizes.count); ++i) {
    const auto [height, width] = sizes.height_width[i];
    model.gears.push_back(filling(model.inputs, {side(height), side(width)}));
  }
  if (!model.gears.empty()) return;

  std::size_t count = 0;
  acl.check(acl.aclmdlGetInputDynamicGearCount, descriptor, kAllInputs, &count);
  if (count == 0) throw ModelError("it has an input for gears, but ACL reports none");
  std::vector<IoDims> all(count);
  acl.check(acl.aclmdlGetInputDynamicDims, descriptor, kAllInputs, all.data(), count);
  model.kind = ShapeKind::kDimsGears;
  for (const IoDims& dims : all)
    model.gears.push_back(
        splitting(model.inputs, {dims.dims, dims.dims + checked_entries(dims.count)}));
}

void read_ranges(const Runtime& acl, void* descriptor, Description& model) {
  if (!acl.aclmdlSetDatasetTensorDesc || !acl.aclmdlGetDatasetTensorDesc) {
    throw ModelError(
        "it has shape ranges, which this release of CANN cannot run; upgrade it, or "
        "compile the model with fixed shapes or gears");
  }
  model.kind = ShapeKind::kRange;
  if (!acl.aclmdlGetInputDimsRange) return;
  for (Port& input : model.inputs) {
    DimsRange range{};
    // They only make for a better message: ACL checks the range too.
    if (!acl.attempt(acl.aclmdlGetInputDimsRange, descriptor, input.index, &range).empty())
      continue;
    for (std::size_t i = 0; range.count == input.info.shape.size() && i < range.count; ++i) {
      input.least.push_back(range.least_most[i][0]);
      input.most.push_back(range.least_most[i][1]);
    }
  }
}

void check_range(const Port& port, const Tensor& tensor) {
  const auto refuse = [&](const std::string& why) {
    throw InvalidInput(concat("input ", in_quotes(port.info.name), " is ",
                              to_string(tensor.shape()), ", but the model was compiled for ", why));
  };
  for (std::size_t i = 0; i < port.least.size(); ++i) {
    const std::int64_t side = tensor.shape()[i];
    if (side < port.least[i] || (port.most[i] >= 0 && side > port.most[i]))
      refuse(concat(to_string(port.least), " to ", to_string(port.most)));
  }
  if (port.bytes != 0 && tensor.bytes() > port.bytes)
    refuse(concat("at most ", port.bytes, " bytes"));
}

std::string list_shapes(const std::vector<Shape>& shapes) {
  return join(shapes, " with ", [](const Shape& shape) { return to_string(shape); });
}

}  // namespace

Shape read_dims(const Runtime& acl,
                const Function<int(const void*, std::size_t, IoDims*)>& function,
                const void* descriptor, std::size_t index) {
  IoDims dims{};
  acl.check(function, descriptor, index, &dims);
  return {dims.dims, dims.dims + checked_entries(dims.count)};
}

Description Description::read(const Runtime& acl, void* descriptor) {
  Description model;
  for (std::size_t i = 0, count = acl.aclmdlGetNumInputs.call(descriptor); i < count; ++i) {
    Port port = read_input(acl, descriptor, i);
    (port.info.name == kGearInput ? model.gear_input.emplace() : model.inputs.emplace_back()) =
        std::move(port);
  }
  for (std::size_t i = 0, count = acl.aclmdlGetNumOutputs.call(descriptor); i < count; ++i)
    model.outputs.push_back(read_output(acl, descriptor, i));
  if (model.inputs.empty() || model.outputs.empty())
    throw ModelError("ACL reports no inputs or no outputs for it");
  const auto varies = [](const Port& port) {
    return !port.info.is_static() || (port.bytes == 0 && bytes_of(port.info) != 0);
  };
  if (model.gear_input) {
    const auto sized = [](const Port& port) { return port.bytes != 0; };
    if (!sized(*model.gear_input) ||
        !std::all_of(model.outputs.begin(), model.outputs.end(), sized))
      throw ModelError("it has gears, but ACL reports no size for one of its tensors");
    read_gears(acl, descriptor, model);
  } else if (std::any_of(model.inputs.begin(), model.inputs.end(), varies) ||
             std::any_of(model.outputs.begin(), model.outputs.end(), varies)) {
    read_ranges(acl, descriptor, model);
  }
  return model;
}

const Gear* Description::gear_for(const std::vector<Tensor>& tensors) const {
  constexpr std::size_t kMostListed = 12;
  std::vector<Shape> shapes;
  shapes.reserve(tensors.size());
  for (const Tensor& tensor : tensors) shapes.push_back(tensor.shape());
  const auto found = std::find_if(gears.begin(), gears.end(),
                                  [&](const Gear& gear) { return gear.inputs == shapes; });
  if (found == gears.end() && !gears.empty()) {
    std::string listed;
    for (std::size_t i = 0; i < std::min(gears.size(), kMostListed); ++i)
      listed += concat(i == 0 ? "" : "; ", list_shapes(gears[i].inputs));
    throw InvalidInput(concat("the input is ", list_shapes(shapes),
                              ", but the model was compiled "
                              "only for ",
                              listed, gears.size() > kMostListed ? "; ..." : ""));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    // Session lets anything through for a scalar, since an unknown rank looks the same.
    if (kind == ShapeKind::kStatic && shapes[i] != inputs[i].info.shape) {
      throw InvalidInput(concat("input ", in_quotes(inputs[i].info.name), " is ",
                                to_string(shapes[i]), ", but the model needs ",
                                inputs[i].info.describe()));
    }
    check_range(inputs[i], tensors[i]);
  }
  return gears.empty() ? nullptr : &*found;
}

}  // namespace edgert::ascend
