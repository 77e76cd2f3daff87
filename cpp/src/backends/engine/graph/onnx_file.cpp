// Reads a Graph. The enums hold the field numbers of onnx.proto.
#include <algorithm>
#include <set>

#include "backends/engine/graph/graph.h"
#include "backends/engine/graph/refusal.h"
#include "backends/engine/graph/weights.h"
#include "backends/engine/graph/wire.h"

namespace edgert::engine {
namespace {

constexpr std::size_t kMostItems = 20000;  // Nodes, tensors, or one node's inputs.
constexpr std::size_t kMostAttributes = 32;

template <typename Item>
void add_item(std::vector<Item>& items, Item item) {
  require(items.size() < kMostItems, "the graph has more than 20,000 nodes or tensors");
  items.push_back(std::move(item));
}

class OnnxFile {
 public:
  using Field = Wire::Field;

  explicit OnnxFile(const std::filesystem::path& path) : path_(path), wire_(path) {}

  Graph read(void (*check)(const Graph&)) {
    enum { kIrVersion = 1, kGraph = 7, kOpset, kMetadata = 14 };
    std::int64_t ir_version = 0;
    int graphs = 0;
    wire_.each(wire_.file(), [&](const Field& field) {
      if (field.number == kIrVersion) ir_version = Wire::integer(field);
      if (field.number == kGraph && ++graphs == 1) read_parts(field);
      if (field.number == kOpset) read_opset(field);
      if (field.number == kMetadata) {
        auto [key, value] = wire_.entry(field);
        graph_.metadata[key] = std::move(value);
      }
    });
    require_whole(graphs == 1 && ir_version > 0 && !graph_.outputs.empty());
    if (ir_version < 3 || ir_version > 13)
      refuse("the file's IR version is " + std::to_string(ir_version) + ", and not 3 to 13");
    drop_initializers_from_inputs();
    check(graph_);
    graph_.tensors = load_tensors(stored_, wire_, path_);
    return std::move(graph_);
  }

 private:
  void read_opset(const Field& message) {
    enum { kDomain = 1, kVersion };
    std::string domain;
    std::int64_t version = 0;
    wire_.each(message, [&](const Field& field) {
      if (field.number == kDomain) domain = wire_.text(field);
      if (field.number == kVersion) version = Wire::integer(field);
    });
    if (!domain.empty() && domain != "ai.onnx") return;
    require(graph_.opset == 0 || graph_.opset == version, "the file names two opsets");
    graph_.opset = version;
  }

  void read_parts(const Field& message) {
    enum { kNode = 1, kInitializer = 5, kInput = 11, kOutput, kSparse = 15 };
    wire_.each(message, [&](const Field& field) {
      if (field.number == kNode) add_item(graph_.nodes, read_node(field));
      if (field.number == kInitializer) {
        add_item(stored_, find_stored_tensor(wire_, field));
        graph_.initializers.emplace_back(stored_.back().name, stored_.size() - 1);
      }
      if (field.number == kInput) add_item(graph_.inputs, read_port(field));
      if (field.number == kOutput) add_item(graph_.outputs, read_port(field));
      require(field.number != kSparse, "the graph has sparse weights");
    });
  }

  Node read_node(const Field& message) {
    enum { kInput = 1, kOutput, kName, kOperation, kAttribute, kDomain = 7 };
    Node node;
    wire_.each(message, [&](const Field& field) {
      if (field.number == kInput) add_item(node.inputs, wire_.text(field));
      if (field.number == kOutput) add_item(node.outputs, wire_.text(field));
      if (field.number == kName) node.name = wire_.text(field);
      if (field.number == kOperation) node.operation = wire_.text(field);
      if (field.number == kAttribute) node.attributes.push_back(read_attribute(field));
      if (field.number == kDomain) node.domain = wire_.text(field);
      require(node.attributes.size() <= kMostAttributes, "a node has more than 32 attributes");
    });
    if (node.domain == "ai.onnx") node.domain.clear();
    return node;
  }

  Attribute read_attribute(const Field& message) {
    enum { kName = 1, kFloat, kInt, kText, kTensor, kFloats = 7, kInts, kType = 20, kReference };
    Attribute attribute;
    std::set<std::uint64_t> values;  // The fields that gave one.
    wire_.each(message, [&](const Field& field) {
      if (field.number == kName) attribute.name = wire_.text(field);
      if (field.number == kFloat || field.number == kFloats) wire_.append(field, attribute.floats);
      if (field.number == kInt || field.number == kInts) wire_.append(field, attribute.ints);
      if (field.number == kText) attribute.text = wire_.text(field);
      if (field.number == kTensor) {
        attribute.ints = {static_cast<std::int64_t>(stored_.size())};
        add_item(stored_, find_stored_tensor(wire_, field));
      }
      if (field.number == kType) attribute.type = Wire::integer(field);
      if (field.number >= kFloat && field.number <= kInts) values.insert(field.number);
      require_whole(field.number != kReference);
    });
    // A type's value is in the field that has the next number. A zero may be left out.
    const bool known = attribute.type >= Attribute::kFloat && attribute.type <= Attribute::kInts;
    if (known) require_whole(values.size() == values.count(attribute.type + 1));
    if (attribute.type == Attribute::kFloat && values.empty()) attribute.floats = {0};
    if (attribute.type == Attribute::kInt && values.empty()) attribute.ints = {0};
    if (attribute.type == Attribute::kFloat) require_whole(attribute.floats.size() == 1);
    if (attribute.type == Attribute::kInt || attribute.type == Attribute::kTensor)
      require_whole(attribute.ints.size() == 1);
    return attribute;
  }

  Port read_port(const Field& message) {
    enum { kName = 1, kType };
    constexpr std::uint64_t kTensorType = 1;
    Port port;
    wire_.each(message, [&](const Field& field) {
      if (field.number == kName) port.info.name = wire_.text(field);
      if (field.number != kType) return;
      wire_.each(field, [&](const Field& kind) {
        if (kind.number == kTensorType) read_tensor_type(kind, port);
      });
    });
    return port;
  }

  void read_tensor_type(const Field& message, Port& port) {
    enum { kElement = 1, kShape };
    constexpr std::uint64_t kDimension = 1;
    wire_.each(message, [&](const Field& field) {
      if (field.number == kElement)
        port.is_float32 = dtype_of(Wire::integer(field)) == DType::kFloat32;
      if (field.number != kShape) return;
      port.has_rank = true;
      wire_.each(field, [&](const Field& part) {
        if (part.number == kDimension) read_dimension(part, port.info);
      });
    });
  }

  void read_dimension(const Field& message, TensorInfo& info) {
    enum { kValue = 1, kName };
    require(info.shape.size() < kMostAxes, "a tensor has more than 8 axes");
    std::int64_t& side = info.shape.emplace_back(-1);
    std::string& name = info.dim_names.emplace_back();
    wire_.each(message, [&](const Field& field) {
      if (field.number == kValue) side = std::max<std::int64_t>(Wire::integer(field), -1);
      if (field.number == kName) name = wire_.text(field);
    });
  }

  void drop_initializers_from_inputs() {
    std::set<std::string> names;
    for (const auto& initializer : graph_.initializers) names.insert(initializer.first);
    const auto is_weight = [&](const Port& port) { return names.count(port.info.name) != 0; };
    std::vector<Port>& inputs = graph_.inputs;
    inputs.erase(std::remove_if(inputs.begin(), inputs.end(), is_weight), inputs.end());
  }

  const std::filesystem::path& path_;
  Wire wire_;
  Graph graph_;
  std::vector<StoredTensor> stored_;
};

}  // namespace

Graph read_graph(const std::filesystem::path& path, void (*check)(const Graph&)) {
  return OnnxFile(path).read(check);
}

}  // namespace edgert::engine
