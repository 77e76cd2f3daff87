#include "backends/engine/operators/lowering.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "backends/engine/layers/tensors.h"
#include "backends/engine/operators/table.h"
#include "base/text.h"

namespace edgert::engine {
namespace {

class Lowering {
 public:
  Lowering(const Graph& graph, const Kernels& kernels) : graph_(graph), build_(kernels) {
    for (const Node& node : graph.nodes) wanted_.insert(node.inputs.begin(), node.inputs.end());
    for (const Port& port : graph.outputs) wanted_.insert(port.info.name);
  }

  Network run(const std::vector<Shape>& inputs) {
    for (const auto& [name, place] : graph_.initializers)
      define(name, build_.constant(graph_.tensors[place]));
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      define(graph_.inputs[i].info.name,
             build_.new_buffer(inputs[i], Buffer::Home::kInput, static_cast<std::int64_t>(i)));
    }
    for (const Node& node : graph_.nodes) {
      try {
        add_node(node);
      } catch (const Refusal& refusal) {
        throw Refusal(node.describe() + ": " + refusal.what(), refusal.cause);
      }
    }
    for (const Port& port : graph_.outputs) add_output(port);
    return std::move(build_.network);
  }

 private:
  void define(const std::string& name, Value value) {
    if (name.empty() || !values_.emplace(name, std::move(value)).second)
      refuse("the name " + in_quotes(name) + " is empty or is given to two tensors");
  }

  const Value& find(const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) refuse("no earlier node makes " + in_quotes(name));
    return found->second;
  }

  void add_node(const Node& node) {
    std::vector<const Value*> inputs;
    inputs.reserve(node.inputs.size());
    for (const std::string& name : node.inputs)
      inputs.push_back(name.empty() ? nullptr : &find(name));
    Call call(build_, graph_, node, std::move(inputs));
    find_operator(node)(call);
    std::vector<Value> made = call.finish();
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      const std::string& name = node.outputs[i];
      if (name.empty()) continue;
      if (i < made.size()) {
        define(name, std::move(made[i]));
      } else if (wanted_.count(name) != 0) {
        refuse("the output " + in_quotes(name) + " is not supported");
      }
    }
  }

  void add_output(const Port& port) {
    const Value& value = find(port.info.name);
    const Shape& declared = port.info.shape;
    const auto agrees = [](std::int64_t given, std::int64_t side) {
      return given < 0 || given == side;
    };
    if (build_.dtype(value) != DType::kFloat32)
      refuse("the output " + in_quotes(port.info.name) + " is not float32");
    if (port.has_rank && !std::equal(declared.begin(), declared.end(), value.shape().begin(),
                                     value.shape().end(), agrees)) {
      throw Refusal("the output " + in_quotes(port.info.name) + " is " + to_string(value.shape()) +
                        ", but the file says " + port.info.describe(),
                    Refusal::Cause::kShape);
    }
    const auto number = static_cast<std::int64_t>(build_.network.output_shapes.size());
    build_.network.output_shapes.push_back(value.shape());
    const View from = build_.to_view(value);
    Buffer& buffer = build_.network.buffers[from.buffer];
    if (buffer.home == Buffer::Home::kArena && buffer.pitch == 0 && from.is_dense() &&
        buffer.size == count_of(from.shape)) {
      buffer.home = Buffer::Home::kOutput;
      buffer.place = number;
      return;
    }
    const View to = build_.new_buffer(from.shape, Buffer::Home::kOutput, number);
    if (const std::optional<Map> map = build_.find_map(from); map && from.shape[3] > 1) {
      Buffer& planes = build_.network.buffers[to.buffer];
      planes.images = build_.buffer(map->buffer).images;
      planes.height = build_.buffer(map->buffer).height;
      planes.width = build_.buffer(map->buffer).width;
      build_.add(std::make_unique<Unpacking>(*map), to);
      return;
    }
    auto copy = std::make_unique<Copy>();
    copy->add(from, to);
    build_.add(std::move(copy), to);
  }

  const Graph& graph_;
  Builder build_;
  std::unordered_set<std::string_view> wanted_;
  std::unordered_map<std::string_view, Value> values_;
};

}  // namespace

void check_operators(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (find_operator(node) == nullptr) refuse(node.describe() + ": the operator is not supported");
  }
  if (graph.opset < 9 || graph.opset > 26)
    refuse("the opset is " + std::to_string(graph.opset) + ", and not 9 to 26");
  for (const Port& port : graph.inputs) {
    if (!port.is_float32) refuse("the input " + in_quotes(port.info.name) + " is not float32");
    if (!port.has_rank) refuse("the input " + in_quotes(port.info.name) + " has no shape");
  }
  std::unordered_set<std::string_view> names;
  for (const Port& port : graph.outputs) {
    if (!port.is_float32) refuse("the output " + in_quotes(port.info.name) + " is not float32");
    if (!names.insert(port.info.name).second)
      refuse("the output " + in_quotes(port.info.name) + " is listed twice");
  }
}

Network lower(const Graph& graph, const std::vector<Shape>& inputs, const Kernels& kernels) {
  return Lowering(graph, kernels).run(inputs);
}

}  // namespace edgert::engine
