#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/api.h"
#include "edgert/names.h"

namespace edgert {

enum class DType {
  kFloat32,
  kFloat16,
  kBfloat16,
  kFloat64,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kBool,
};
EDGERT_NAMED_ENUM(DType);

using Shape = std::vector<std::int64_t>;

EDGERT_API std::size_t element_size(DType dtype);
// "(1, 3, 224, 224)"
EDGERT_API std::string to_string(const Shape& shape);

// What a model says of one of its inputs or outputs.
struct EDGERT_API TensorInfo {
  std::string name;
  DType dtype = DType::kFloat32;
  Shape shape;                         // -1 marks a free dimension.
  std::vector<std::string> dim_names;  // One for each dimension; empty where it has no name.

  bool is_static() const;
  // "float32 (batch, 3, 224, 224)"
  std::string describe() const;
};

// A handle to a dense array in C order. Copies share the elements.
class EDGERT_API Tensor {
 public:
  Tensor() = default;
  // Allocates, without clearing. Throws InvalidInput for a negative size or more than 16 GiB.
  Tensor(DType dtype, Shape shape);
  // A view of `data`, which must outlive it unless `owner` keeps it alive.
  Tensor(DType dtype, Shape shape, void* data, std::shared_ptr<void> owner = nullptr);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  std::size_t size() const { return size_; }  // Elements.
  std::size_t bytes() const { return size_ * element_size(dtype_); }
  void* data() const { return data_; }
  const std::shared_ptr<void>& owner() const { return owner_; }

  // The elements of a float32 tensor. Throws InvalidInput for any other type.
  float* floats() const;
  // This tensor if it is float32, otherwise a converted copy.
  Tensor to_float32() const;
  Tensor copy() const;

 private:
  DType dtype_ = DType::kFloat32;
  Shape shape_;
  std::size_t size_ = 0;
  void* data_ = nullptr;
  std::shared_ptr<void> owner_;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

// A model's inputs in any order, or its outputs in the model's order.
using NamedTensors = std::vector<NamedTensor>;

// Throws InvalidInput, listing the names that are there.
EDGERT_API const Tensor& find_tensor(const NamedTensors& tensors, std::string_view name);

}  // namespace edgert
