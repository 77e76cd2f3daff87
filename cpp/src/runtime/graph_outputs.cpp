#include "edgert/graph_outputs.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "runtime/onnx_nodes.h"

namespace edgert {
namespace {

using skeleton::Graph;
using skeleton::Node;
using Producers = std::unordered_map<std::string_view, const Node*>;
using TensorNames = std::unordered_set<std::string_view>;

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool keeps_values(const Node& node) {
  return !node.inputs.empty() &&
         is_one_of(node.operation,
                   {"Identity", "Dropout", "Cast", "CastLike", "Reshape", "Flatten", "Squeeze",
                    "Unsqueeze", "Transpose", "QuantizeLinear", "DequantizeLinear"});
}

std::string plain_name(const std::string& operation) {
  constexpr std::string_view kQuantized = "QLinear";
  if (operation == "QGemm") return "Gemm";
  return starts_with(operation, kQuantized) ? operation.substr(kQuantized.size()) : operation;
}

// Which input holds the scale of the node's output. The zero point follows it.
std::optional<std::size_t> place_of_scale(std::string_view operation) {
  if (operation == "QuantizeLinear") return 1;
  if (operation == "QGemm") return 7;
  if (is_one_of(operation, {"QLinearConv", "QLinearMatMul", "QLinearAdd", "QLinearMul"})) return 6;
  if (is_one_of(operation, {"QLinearSoftmax", "QLinearSigmoid", "QLinearLeakyRelu",
                            "QLinearAveragePool", "QLinearGlobalAveragePool"}))
    return 3;
  return operation == "QLinearConcat" ? std::optional<std::size_t>(0) : std::nullopt;
}

std::optional<Quantization> quantization_by(const Node& node, const Graph& graph) {
  const auto input = [&](std::size_t place, std::optional<float> left_out) {
    if (place >= node.inputs.size() || node.inputs[place].empty()) return left_out;
    const auto found = graph.constants.find(node.inputs[place]);
    return found == graph.constants.end() ? std::nullopt : found->second;
  };
  constexpr float kLargestZeroPoint = 65535;
  const std::optional<std::size_t> place = place_of_scale(node.operation);
  if (!place) return std::nullopt;
  const std::optional<float> scale = input(*place, std::nullopt);
  const std::optional<float> zero_point = input(*place + 1, 0.0F);
  if (!scale || !zero_point || !(std::abs(*zero_point) <= kLargestZeroPoint)) return std::nullopt;
  return Quantization{*scale, static_cast<int>(*zero_point)};
}

GraphOutput trace_back(std::string_view name, const Graph& graph, const Producers& producers) {
  GraphOutput output;
  bool is_dequantized = false;
  for (std::size_t steps = 0; steps < graph.nodes.size(); ++steps) {  // A damaged file may loop.
    const auto found = producers.find(name);
    if (found == producers.end()) break;
    const Node& node = *found->second;
    is_dequantized |= node.operation == "DequantizeLinear";
    if (!is_dequantized && !output.quantization) output.quantization = quantization_by(node, graph);
    if (!keeps_values(node)) {
      output.last_operator = plain_name(node.operation);
      break;
    }
    name = node.inputs[0];
  }
  return output;
}

// The first of the inputs whose values set the size of the node's outputs. Subgraphs and other
// makers' operators cannot be seen into, so any input may.
std::size_t first_sizing_input(const Node& node) {
  if (!is_one_of(node.domain, {"", "ai.onnx", "com.microsoft", "com.microsoft.nchwc"}) ||
      is_one_of(node.operation,
                {"NonZero", "NonMaxSuppression", "Unique", "Range", "ConstantOfShape"}))
    return 0;
  if (is_one_of(node.operation, {"Compress", "Slice", "TopK", "Reshape", "Expand", "Tile", "Pad",
                                 "Split", "SplitToSequence", "Resize", "Upsample", "OneHot"}))
    return 1;
  return node.inputs.size();
}

// The tensors whose size may depend on the values of the graph's inputs.
TensorNames varying_tensors(const Graph& graph, const Producers& producers) {
  TensorNames known{""};  // Whose values follow from constants and the inputs' shapes.
  TensorNames steady{""};
  TensorNames varying;
  for (const auto& constant : graph.constants) known.insert(constant.first);
  const auto is_known = [&](const std::string& name) { return known.count(name) != 0; };
  const auto is_steady = [&](const std::string& name) {
    return steady.count(name) != 0 || producers.count(name) == 0;
  };
  for (const Node& node : graph.nodes) {
    const auto& inputs = node.inputs;
    const auto sizing =
        static_cast<std::ptrdiff_t>(std::min(first_sizing_input(node), inputs.size()));
    const bool keeps_size = !is_one_of(node.operation, {"If", "Loop", "Scan"}) &&
                            std::all_of(inputs.begin(), inputs.end(), is_steady) &&
                            std::all_of(inputs.begin() + sizing, inputs.end(), is_known);
    (keeps_size ? steady : varying).insert(node.outputs.begin(), node.outputs.end());
    if (keeps_size && (is_one_of(node.operation, {"Shape", "Size"}) ||
                       std::all_of(inputs.begin(), inputs.end(), is_known)))
      known.insert(node.outputs.begin(), node.outputs.end());
  }
  return varying;
}

}  // namespace

GraphOutputs read_graph_outputs(const std::filesystem::path& path) {
  const Graph graph = skeleton::read_graph(path);
  Producers producers;
  for (const Node& node : graph.nodes) {
    for (const std::string& output : node.outputs) producers[output] = &node;
  }
  const TensorNames varying = varying_tensors(graph, producers);
  GraphOutputs outputs;
  for (const std::string& name : graph.outputs) {
    const auto [output, is_new] = outputs.try_emplace(name);
    if (is_new) output->second = trace_back(name, graph, producers);
    output->second.size_varies = varying.count(name) != 0;
  }
  return outputs;
}

}  // namespace edgert
