// What a loaded .om model takes and gives.
#pragma once

#include <optional>
#include <vector>

#include "backends/ascend/runtime.h"
#include "edgert/tensor.h"

namespace edgert::ascend {

struct Port {
  TensorInfo info;
  std::size_t index = 0;  // In the dataset, which counts a hidden input too.
  std::size_t bytes = 0;  // For the largest shape. 0 if that has no bound.
  int type = 0;           // ACL's own numbers.
  int format = 0;
  bool is_yuv = false;  // Its shape is that of the bytes, and not of the picture.
  Shape least, most;    // A range's bounds, where ACL tells them. -1 is no bound.
};

enum class ShapeKind { kStatic, kBatchGears, kSizeGears, kDimsGears, kRange };

// One of the sets of shapes that are compiled into a model.
struct Gear {
  Shape key;  // What its setter takes: the batch, the height and width, or every input's dims.
  std::vector<Shape> inputs;
  std::vector<Shape> outputs;  // Left for the caller to fill: ACL tells them once the gear is set.
};

struct Description {
  // Within a Context::Scope. Throws ModelError.
  static Description read(const Runtime& acl, void* descriptor);

  // Throws InvalidInput if the model cannot run these. Null if it has no gears.
  const Gear* gear_for(const std::vector<Tensor>& tensors) const;

  ShapeKind kind = ShapeKind::kStatic;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::optional<Port> gear_input;  // Hidden from users; the setters write it.
  std::vector<Gear> gears;
};

// Calls one of ACL's functions that give the dims of a tensor.
Shape read_dims(const Runtime& acl,
                const Function<int(const void*, std::size_t, IoDims*)>& function,
                const void* descriptor, std::size_t index);

}  // namespace edgert::ascend
