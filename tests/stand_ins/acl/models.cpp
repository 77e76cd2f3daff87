// Loading models and describing them. tests/python/support/compiled_models.py writes the files.
#include <algorithm>
#include <cstring>
#include <fstream>
#include <iterator>

#include "acl/structs.h"
#include "acl/world.h"

namespace stand_in::acl {

std::size_t element_size(int type) {
  const std::map<int, std::size_t> sizes{{1, 2}, {2, 1}, {4, 1}, {9, 8}, {11, 8}};
  return sizes.count(type) == 0 ? 4 : sizes.at(type);
}

bool Model::has_ranges() const {
  const auto ranged = [](const Port& port) {
    return !port.most.empty() || port.operation == "positive";
  };
  return std::any_of(inputs.begin(), inputs.end(), ranged) ||
         std::any_of(outputs.begin(), outputs.end(), ranged);
}

Dims Model::input_dims(std::size_t input, Dims chosen) const {
  const Port& port = inputs[input];
  Dims dims = port.storage.empty() ? port.dims : port.storage;
  if (gears.empty() || input == hidden) return port.most.empty() ? dims : port.most;
  const auto smaller = [](const Dims& a, const Dims& b) { return product(a) < product(b); };
  if (chosen.empty()) chosen = *std::max_element(gears.begin(), gears.end(), smaller);
  auto next = chosen.begin();
  for (std::size_t i = 0; gear_kind == "dims" && i < input; ++i)
    next += i == hidden ? 0 : static_cast<std::ptrdiff_t>(inputs[i].dims.size());
  for (std::int64_t& side : dims) {
    if (side < 0 || gear_kind == "dims") side = *next++;
  }
  return dims;
}

Dims Model::output_dims(std::size_t output, const Dims& chosen) const {
  const Port& port = outputs[output];
  Dims dims = input_dims(port.source, chosen);
  if (port.operation == "mean") dims.resize(2);
  return port.operation == "positive" ? Dims{-1} : dims;
}

Model* find_model(std::uint32_t id, int& code) {
  const auto found = world().models.find(id);
  if (code == 0 && found == world().models.end()) code = fail(145003, "no such model");
  if (code == 0 && found->second->context != current_context())
    code = fail(107004, "the model is another context's");
  return code == 0 ? found->second.get() : nullptr;
}

}  // namespace stand_in::acl

using namespace stand_in;
using namespace stand_in::acl;

namespace {

int parse_model(const std::string& text, Model& model) {
  for (const Words& line : parse_lines(text)) {
    if (line.has("soc") && line.text("soc") != settings().text("soc", "Ascend310P3"))
      return fail(500002, "the model is for " + line.text("soc"));
    const Port port{line.text("name"),  static_cast<int>(line.number("type")),
                    line.dims("dims"),  line.dims("storage"),
                    line.dims("least"), line.dims("most"),
                    line.text("op"),    static_cast<std::size_t>(line.number("from"))};
    if (line.has("input")) model.inputs.push_back(port);
    if (line.has("output")) model.outputs.push_back(port);
    if (!line.has("gears")) continue;
    model.gear_kind = line.text("gears");
    for (const std::string& gear : split(line.text("list"), ';'))
      model.gears.push_back(parse_dims(gear));
    model.hidden = model.inputs.size();
    const auto count = static_cast<std::int64_t>(model.gears.at(0).size());
    model.inputs.push_back({"ascend_mbatch_shape_data", 9, {count}, {}, {}, {}, "", 0});
  }
  for (Port& output : model.outputs) output.source += output.source >= model.hidden ? 1 : 0;
  return 0;
}

const Model* described(Call& call, const Descriptor* descriptor) {
  if (!world().descriptors.check(call, descriptor) || begin(call) != 0) return nullptr;
  return call.require(descriptor->model != nullptr, "came before aclmdlGetDesc")
             ? descriptor->model.get()
             : nullptr;
}

const Port* port_of(Call& call, const Descriptor* descriptor, bool is_input, std::size_t index) {
  const Model* model = described(call, descriptor);
  if (model == nullptr) return nullptr;
  const std::vector<Port>& ports = is_input ? model->inputs : model->outputs;
  return call.require(index < ports.size(), "was given a bad index") ? &ports[index] : nullptr;
}

std::size_t bytes_of(const Dims& dims, int type) {
  const bool bounded = std::all_of(dims.begin(), dims.end(), [](auto side) { return side >= 0; });
  return bounded ? product(dims) * element_size(type) : 0;
}

int write_dims(const std::string& name, const Dims& dims, aclmdlIODims* out) {
  std::memset(out, kPoison, sizeof *out);
  const std::string shown = name.size() > 127 ? "acl_modelId_0_output_0" : name;
  std::memcpy(out->name, shown.c_str(), shown.size() + 1);
  out->dimCount = dims.size();
  std::copy(dims.begin(), dims.end(), out->dims);
  return 0;
}

std::vector<Dims> gears_of(const Model& model, const char* kind) {
  return model.gear_kind == kind ? model.gears : std::vector<Dims>();
}

}  // namespace

extern "C" {

int aclmdlLoadFromFile(const char* path, std::uint32_t* id) {
  Call call(__func__);
  if (const int code = begin(call, /*needs_context=*/true)) return code;
  std::ifstream file(path, std::ios::binary);
  if (!file) return fail(145002, "the path is wrong");
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  std::uint64_t length = 0;
  if (bytes.size() >= 256) std::memcpy(&length, &bytes[184], sizeof length);
  if (bytes.substr(0, 4) != "IMOD" || bytes.size() != 256 + length)
    return fail(145006, "the size or the magic is wrong");
  auto model = std::make_shared<Model>();
  model->context = current_context();
  if (const int code = parse_model(bytes.substr(256), *model)) return code;
  *id = world().next_model++;
  world().models[*id] = model;
  return 0;
}

int aclmdlUnload(std::uint32_t id) {
  Call call(__func__);
  int code = 0;
  if (const Model* model = find_model(id, code)) {
    call.require(!model->in_use, "was called with work in flight");
    world().models.erase(id);
  }
  return released(call, code);
}

Descriptor* aclmdlCreateDesc() {
  Call call(__func__);
  return begin(call) == 0 ? world().descriptors.add({}) : nullptr;
}

int aclmdlGetDesc(Descriptor* descriptor, std::uint32_t id) {
  Call call(__func__);
  int code = world().descriptors.check(call, descriptor) ? begin(call) : kBadParameter;
  if (find_model(id, code) != nullptr) descriptor->model = world().models.at(id);
  return code;
}

int aclmdlDestroyDesc(Descriptor* descriptor) {
  Call call(__func__);
  const int code = world().descriptors.destroy(call, descriptor);
  if (code == 0) descriptor->model.reset();
  return released(call, code);
}

std::size_t aclmdlGetNumInputs(Descriptor* descriptor) {
  Call call(__func__);
  const Model* model = described(call, descriptor);
  return model == nullptr ? 0 : model->inputs.size();
}

std::size_t aclmdlGetNumOutputs(Descriptor* descriptor) {
  Call call(__func__);
  const Model* model = described(call, descriptor);
  return model == nullptr ? 0 : model->outputs.size();
}

std::size_t aclmdlGetInputSizeByIndex(Descriptor* descriptor, std::size_t index) {
  Call call(__func__);
  const Port* port = port_of(call, descriptor, /*is_input=*/true, index);
  return port == nullptr ? 0 : bytes_of(descriptor->model->input_dims(index), port->type);
}

std::size_t aclmdlGetOutputSizeByIndex(Descriptor* descriptor, std::size_t index) {
  Call call(__func__);
  const Port* port = port_of(call, descriptor, /*is_input=*/false, index);
  return port == nullptr ? 0 : bytes_of(descriptor->model->output_dims(index), port->type);
}

const char* aclmdlGetInputNameByIndex(const Descriptor* descriptor, std::size_t index) {
  Call call(__func__);
  const Port* port = port_of(call, descriptor, /*is_input=*/true, index);
  return port == nullptr ? nullptr : port->name.c_str();
}

const char* aclmdlGetOutputNameByIndex(const Descriptor* descriptor, std::size_t index) {
  Call call(__func__);
  const Port* port = port_of(call, descriptor, /*is_input=*/false, index);
  return port == nullptr ? nullptr : port->name.c_str();
}

int aclmdlGetInputDataType(const Descriptor* descriptor, std::size_t index) {
  Call call(__func__);
  const Port* port = port_of(call, descriptor, /*is_input=*/true, index);
  return port == nullptr ? -1 : port->type;
}

int aclmdlGetOutputDataType(const Descriptor* descriptor, std::size_t index) {
  Call call(__func__);
  const Port* port = port_of(call, descriptor, /*is_input=*/false, index);
  return port == nullptr ? -1 : port->type;
}

int aclmdlGetInputFormat(const Descriptor* descriptor, std::size_t index) {
  Call call(__func__);
  return port_of(call, descriptor, /*is_input=*/true, index) == nullptr ? -1 : 2;
}

int aclmdlGetInputDims(const Descriptor* descriptor, std::size_t index, aclmdlIODims* out) {
  Call call(__func__);
  const Port* port = port_of(call, descriptor, /*is_input=*/true, index);
  return port == nullptr ? kInternal : write_dims(port->name, port->dims, out);
}

int aclmdlGetInputDimsV2(const Descriptor* descriptor, std::size_t index, aclmdlIODims* out) {
  Call call(__func__);
  const Port* port = port_of(call, descriptor, /*is_input=*/true, index);
  if (port == nullptr) return kInternal;
  return write_dims(port->name, port->storage.empty() ? port->dims : port->storage, out);
}

int aclmdlGetOutputDims(const Descriptor* descriptor, std::size_t index, aclmdlIODims* out) {
  Call call(__func__);
  const Port* port = port_of(call, descriptor, /*is_input=*/false, index);
  if (port == nullptr) return kInternal;
  const Port& source = descriptor->model->inputs[port->source];
  Dims dims = descriptor->model->output_dims(index);
  if (!source.most.empty() && port->operation != "positive")
    std::copy_n(source.dims.begin(), dims.size(), dims.begin());
  return write_dims(port->name, dims, out);
}

int aclmdlGetCurOutputDims(const Descriptor* descriptor, std::size_t index, aclmdlIODims* out) {
  Call call(__func__);
  const Port* port = port_of(call, descriptor, /*is_input=*/false, index);
  if (port == nullptr) return kInternal;
  const Model& model = *descriptor->model;
  if (model.has_ranges()) return fail(200001, "not for a model with ranges");
  return write_dims(port->name, model.output_dims(index, model.gear), out);
}

int aclmdlGetInputDimsRange(const Descriptor* descriptor, std::size_t index,
                            aclmdlIODimsRange* out) {
  Call call(__func__);
  const Port* port = port_of(call, descriptor, /*is_input=*/true, index);
  if (port == nullptr) return kInternal;
  *out = {port->most.size(), {}};
  for (std::size_t i = 0; i < out->rangeCount; ++i) {
    out->range[i][0] = port->least[i];
    out->range[i][1] = port->most[i];
  }
  return 0;
}

int aclmdlGetDynamicBatch(const Descriptor* descriptor, aclmdlBatch* out) {
  Call call(__func__);
  const Model* model = described(call, descriptor);
  if (model == nullptr) return kInternal;
  *out = {};
  for (const Dims& gear : gears_of(*model, "batch")) out->batch[out->batchCount++] = gear[0];
  return 0;
}

int aclmdlGetDynamicHW(const Descriptor* descriptor, std::size_t index, aclmdlHW* out) {
  Call call(__func__);
  const Model* model = described(call, descriptor);
  if (model == nullptr || index != SIZE_MAX) return kBadParameter;
  *out = {};
  for (const Dims& gear : gears_of(*model, "size"))
    std::copy_n(gear.begin(), 2, out->hw[out->hwCount++]);
  return 0;
}

int aclmdlGetInputDynamicGearCount(const Descriptor* descriptor, std::size_t index,
                                   std::size_t* count) {
  Call call(__func__);
  const Model* model = described(call, descriptor);
  if (model == nullptr || index != SIZE_MAX) return kBadParameter;
  *count = gears_of(*model, "dims").size();
  return 0;
}

int aclmdlGetInputDynamicDims(const Descriptor* descriptor, std::size_t index, aclmdlIODims* out,
                              std::size_t count) {
  Call call(__func__);
  const Model* model = described(call, descriptor);
  if (model == nullptr || index != SIZE_MAX || count < model->gears.size()) return kBadParameter;
  for (const Dims& gear : gears_of(*model, "dims")) {
    write_dims("", gear, out);
    std::memset(out++->name, kPoison, sizeof out->name);
  }
  return 0;
}

}  // extern "C"
