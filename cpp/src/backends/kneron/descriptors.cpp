#include "backends/kneron/descriptors.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/counts.h"
#include "base/text.h"
#include "edgert/error.h"

namespace edgert::kneron {
namespace {

template <typename Number>
Shape numbers(const Number* values, std::uint32_t count) {
  return values == nullptr ? Shape() : Shape(values, values + count);
}

Shape sides(Sides given) { return numbers(given.values, given.count); }

double scale_of(const Quantization3& entry) {
  constexpr std::array kTypes{DType::kInt8,    DType::kInt16,    DType::kInt32,  DType::kInt64,
                              DType::kUint8,   DType::kUint16,   DType::kUint32, DType::kUint64,
                              DType::kFloat32, DType::kBfloat16, DType::kFloat64};
  if (entry.scale_type < 1 || entry.scale_type > kTypes.size())
    throw ModelError(concat("a tensor's scale has the unknown type ", +entry.scale_type));
  std::uint64_t aligned = 0;
  std::memcpy(&aligned, entry.scale, sizeof aligned);
  return *Tensor(kTypes[entry.scale_type - 1], {1}, &aligned).to_float32().floats();
}

double scale_of(const Quantization2& entry) { return entry.scale; }

void read_shape(const Tensor2& tensor, Node& node) {
  node.shape = sides(tensor.npu);
  node.onnx_shape = sides(tensor.onnx);
}

void read_shape(const Tensor3& tensor, Node& node) {
  node.quantized_axis = tensor.quantized_axis;
  if (tensor.shape_version == 1) {
    node.shape = sides(tensor.planar.npu);
    node.onnx_shape = sides(tensor.planar.onnx);
    const Shape order = sides(tensor.planar.permutation);
    node.permuted = !std::is_sorted(order.begin(), order.end());
  } else if (tensor.shape_version == 2) {
    node.shape = sides(tensor.strided.shape);
    node.strides = numbers(tensor.strided.npu_strides, tensor.strided.shape.count);
  } else {
    throw ModelError(concat("a tensor's shape is of the unknown version ", +tensor.shape_version));
  }
}

template <typename Descriptor>
Node read_node(const Descriptor& tensor) {
  constexpr double kMostValues = 1 << 30;
  Node node;
  if (const char* name = tensor.name) node.name = name;
  node.layout = tensor.layout;
  read_shape(tensor, node);
  const auto positive = [](const Shape& shape) {
    return !shape.empty() && *std::min_element(shape.begin(), shape.end()) > 0;
  };
  if (!positive(node.shape) || element_count(node.shape) > kMostValues)
    throw ModelError(concat("PLUS describes a tensor as ", to_string(node.shape)));
  if (!positive(node.onnx_shape) || element_count(node.onnx_shape) != element_count(node.shape))
    node.onnx_shape = node.shape;
  std::vector<double>& factors = node.factors;
  for (std::uint32_t i = 0; i < tensor.quantization_count; ++i)
    factors.push_back(std::ldexp(scale_of(tensor.quantizations[i]), tensor.quantizations[i].radix));
  if (factors.size() > 1 && std::equal(factors.begin() + 1, factors.end(), factors.begin()))
    factors.resize(1);
  return node;
}

std::vector<Node> read_nodes(const Library& plus, const void* tensors, std::uint32_t count) {
  std::vector<Node> nodes;
  nodes.reserve(count);
  for (std::uint32_t i = 0; i < count; ++i) {
    nodes.push_back(plus.is_before(3, 0) ? read_node(static_cast<const Tensor2*>(tensors)[i])
                                         : read_node(static_cast<const Tensor3*>(tensors)[i]));
  }
  return nodes;
}

}  // namespace

std::vector<NefModel> read_models(const Library& plus, const NefDescriptor& nef) {
  std::vector<NefModel> models;
  for (std::uint32_t i = 0; i < nef.model_count; ++i) {
    const ModelDescriptor& model = nef.models[i];
    models.push_back({model.id, model.raw_bytes, read_nodes(plus, model.inputs, model.input_count),
                      read_nodes(plus, model.outputs, model.output_count)});
  }
  if (models.empty()) throw ModelError("it holds no model");
  return models;
}

Shape squeezed(Shape shape) {
  shape.erase(std::remove(shape.begin(), shape.end(), 1), shape.end());
  return shape;
}

}  // namespace edgert::kneron
