#pragma once

namespace edgert::engine {

enum class Take {
  kAllItSupports,
  kWhereItWins,  // Only the kinds of network that it runs faster than ONNX Runtime does.
};

}  // namespace edgert::engine
