#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "edgert/api.h"
#include "edgert/frame.h"
#include "edgert/geometry.h"
#include "edgert/isa.h"
#include "edgert/recipe.h"
#include "edgert/tensor.h"

namespace edgert {

// How a recipe is run. None of it is stored with a model.
struct PreprocessOptions {
  int threads = 1;         // Large frames are split among this many, the caller included.
  std::optional<Isa> isa;  // Unset: active_isa().
};

// Turns frames into tensors in one pass. The plan for a frame's size, format and colour tags is
// built on first sight and kept. Safe to call from several threads; copies share their plans.
class EDGERT_API Preprocess {
 public:
  // Throws InvalidInput. A recipe without a size is accepted, but cannot run outside a Model.
  explicit Preprocess(Recipe recipe, const PreprocessOptions& options = {});

  const Recipe& recipe() const;
  const PreprocessOptions& options() const;
  DType dtype() const;
  Shape shape(std::int64_t batch = 1) const;

  // A new tensor with a batch of one.
  Tensor operator()(const Frame& frame, const std::optional<Region>& region = {}) const;

  // Writes item `batch_index` of `out`, which has dtype() and shape(n), and does not allocate once
  // the plan exists. Throws InvalidInput if `out` overlaps the frame.
  void run(const Frame& frame, const Tensor& out, const std::optional<Region>& region = {},
           std::int64_t batch_index = 0) const;

  // The map from the tensor that run() writes back to the frame.
  Transform transform(const Frame& frame, const std::optional<Region>& region = {}) const;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace edgert
