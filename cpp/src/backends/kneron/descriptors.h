// What a loaded NEF takes and gives, in one form for every release of PLUS.
#pragma once

#include <string>
#include <vector>

#include "backends/kneron/library.h"
#include "edgert/tensor.h"

namespace edgert::kneron {

struct Node {
  std::string name;  // May be empty.
  DataLayout layout{};
  Shape shape;            // The order of the values. N, C, H, W on all chips but the KL730.
  Shape onnx_shape;       // Of as many values, as far as the NEF knows it.
  Shape strides;          // The NPU's, in elements. Only the KL730 has them.
  bool permuted = false;  // The NPU's axes are in another order than ONNX's.
  // What a value is multiplied by to quantize it: one, or one for each index of `quantized_axis`.
  std::vector<double> factors;
  std::size_t quantized_axis = 1;
};

struct NefModel {
  std::uint32_t id = 0;
  std::uint32_t raw_bytes = 0;  // Of one result.
  std::vector<Node> inputs;
  std::vector<Node> outputs;
};

// Throws ModelError.
std::vector<NefModel> read_models(const Library& plus, const NefDescriptor& nef);

// Without the axes of size 1, which the NPU adds and drops freely.
Shape squeezed(Shape shape);

}  // namespace edgert::kneron
