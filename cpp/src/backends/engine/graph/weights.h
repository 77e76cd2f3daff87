// The tensors of an ONNX file: first where they are, and later their values.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backends/engine/graph/wire.h"
#include "edgert/tensor.h"

namespace edgert::engine {

struct StoredTensor {
  std::string name;
  std::optional<DType> dtype;  // Unset for a type that the engine cannot read.
  Shape shape;
  // The values are in one of these: a range of the model's file, another file, or a list.
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  bool external = false;
  std::map<std::string, std::string> place;
  std::vector<float> floats;
  std::vector<std::int64_t> ints;
};

// For the types that the engine computes with or folds, from onnx.proto's number.
std::optional<DType> dtype_of(std::int64_t onnx_type);

StoredTensor find_stored_tensor(Wire& wire, const Wire::Field& message);

// The tensors share one block, which goes back to the system with the last of them.
std::vector<Tensor> load_tensors(const std::vector<StoredTensor>& stored, Wire& wire,
                                 const std::filesystem::path& model);

}  // namespace edgert::engine
