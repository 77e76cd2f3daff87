#pragma once

#include "backends/kneron/descriptors.h"

namespace edgert::kneron {

// Brings an output from the order in which PLUS gives it to the shape that the ONNX model had.
class OutputOrder {
 public:
  // Throws ModelError if that cannot be done for certain.
  OutputOrder(const Library& plus, const Node& node, Shape wanted);

  // `index` is the device's. Throws ModelError.
  Tensor retrieve(std::uint32_t index, std::uint8_t* raw) const;

 private:
  const Library& plus_;
  Shape shape_;
  Shape sides_;    // Those of `shape_` above 1.
  Shape strides_;  // For each of them, in what PLUS gives. Empty if the order is right already.
};

}  // namespace edgert::kneron
