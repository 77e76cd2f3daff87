#include "runtime/onnx_nodes.h"

#include <cstdint>
#include <cstring>
#include <utility>

#include "base/protobuf.h"

namespace edgert::skeleton {
namespace {

using protobuf::Reader;

// Numbers in onnx.proto.
enum ModelField { kGraph = 7 };
enum GraphField { kNode = 1, kInitializer = 5, kGraphOutput = 12 };
enum NodeField { kInput = 1, kOutput = 2, kOperation = 4, kAttribute = 5, kDomain = 7 };
enum AttributeField { kTensor = 5 };
enum ValueField { kValueName = 1 };
enum TensorField { kType = 2, kFloats = 4, kIntegers = 5, kTensorName = 8, kBytes = 9 };
enum ElementType { kFloat = 1, kUint8 = 2, kInt8 = 3, kUint16 = 4, kInt16 = 5 };

template <typename Number>
std::optional<float> lone_number(const std::string& bytes) {
  Number number = 0;
  if (bytes.size() != sizeof number) return std::nullopt;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

std::optional<float> lone_element(std::uint64_t type, const std::string& bytes) {
  if (type == kFloat) return lone_number<float>(bytes);
  if (type == kUint8) return lone_number<std::uint8_t>(bytes);
  if (type == kInt8) return lone_number<std::int8_t>(bytes);
  if (type == kUint16) return lone_number<std::uint16_t>(bytes);
  return type == kInt16 ? lone_number<std::int16_t>(bytes) : std::nullopt;
}

struct Constant {
  std::string name;
  std::optional<float> value;
};

Constant read_constant(Reader& reader, std::uint64_t tensor_end) {
  Constant constant;
  std::uint64_t type = 0;
  std::string bytes;
  reader.fields(
      tensor_end,
      [&](std::uint64_t field, std::uint64_t end) {
        if (field == kTensorName) constant.name = reader.text(end);
        if (field == kBytes || field == kFloats) bytes = reader.text(end);
        if (field != kIntegers) return;
        if (const std::optional<std::uint64_t> number = reader.lone_varint(end))
          constant.value = static_cast<float>(static_cast<std::int64_t>(*number));
      },
      [&](std::uint64_t field, std::uint64_t number) {
        if (field == kType) type = number;
      });
  // Other types keep their bits among the integers, and not their value.
  if (type < kUint8 || type > kInt16 || !constant.value) constant.value = lone_element(type, bytes);
  return constant;
}

void read_node(Reader& reader, std::uint64_t node_end, Graph& graph) {
  Node node;
  std::optional<float> value;
  reader.fields(node_end, [&](std::uint64_t field, std::uint64_t end) {
    if (field == kInput) node.inputs.push_back(reader.text(end));
    if (field == kOutput) node.outputs.push_back(reader.text(end));
    if (field == kOperation) node.operation = reader.text(end);
    if (field == kDomain) node.domain = reader.text(end);
    if (field != kAttribute) return;
    reader.fields(end, [&](std::uint64_t part, std::uint64_t part_end) {
      if (part == kTensor) value = read_constant(reader, part_end).value;
    });
  });
  if (node.operation == "Constant" && node.outputs.size() == 1) {
    graph.constants[node.outputs[0]] = value;
  } else {
    graph.nodes.push_back(std::move(node));
  }
}

void read_parts(Reader& reader, std::uint64_t graph_end, Graph& graph) {
  reader.fields(graph_end, [&](std::uint64_t field, std::uint64_t end) {
    if (field == kNode) {
      read_node(reader, end, graph);
    } else if (field == kInitializer) {
      const Constant constant = read_constant(reader, end);
      graph.constants[constant.name] = constant.value;
    } else if (field == kGraphOutput) {
      reader.fields(end, [&](std::uint64_t part, std::uint64_t part_end) {
        if (part == kValueName) graph.outputs.push_back(reader.text(part_end));
      });
    }
  });
}

}  // namespace

Graph read_graph(const std::filesystem::path& path) {
  Graph graph;
  std::error_code failure;
  const std::uintmax_t size = std::filesystem::file_size(path, failure);
  if (failure) return graph;
  Reader reader(path);
  reader.fields(size, [&](std::uint64_t field, std::uint64_t end) {
    if (field == kGraph) read_parts(reader, end, graph);
  });
  return graph;
}

}  // namespace edgert::skeleton
