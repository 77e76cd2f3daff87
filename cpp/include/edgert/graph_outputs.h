// What an ONNX file's graph says of its outputs, which no runtime shows.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "edgert/api.h"

namespace edgert {

// value = (stored - zero_point) * scale
struct Quantization {
  float scale = 1;
  int zero_point = 0;
};

struct GraphOutput {
  // The last operator that computes its values, behind any that only cast, reshape, transpose or
  // requantize them. A quantized operator has its plain name: "Softmax" for QLinearSoftmax. Empty
  // for a constant or an input.
  std::string last_operator;
  std::optional<Quantization> quantization;  // If the graph leaves it quantized, with one scale.
  bool size_varies = false;  // It may depend on the values of an input, as after NMS.
};

using GraphOutputs = std::map<std::string, GraphOutput>;  // By name.

// Skips the weights. Empty for a file that is not ONNX or cannot be read.
EDGERT_API GraphOutputs read_graph_outputs(const std::filesystem::path& path);

}  // namespace edgert
