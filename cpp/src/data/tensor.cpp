#include "edgert/tensor.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <utility>

#include "base/half.h"
#include "base/text.h"
#include "edgert/error.h"

namespace edgert {

EDGERT_ENUM_NAMES(DType, "dtype", "float32", "float16", "bfloat16", "float64", "int8", "int16",
                  "int32", "int64", "uint8", "uint16", "uint32", "uint64", "bool")

namespace {

constexpr double kMaxBytes = 16.0 * (1 << 30);
constexpr std::size_t kAlignment = 64;  // A cache line.

std::size_t checked_size(DType dtype, const Shape& shape) {
  double count = 1;  // Cannot wrap around, and is exact up to the limit.
  for (const std::int64_t side : shape) {
    if (side < 0) {
      throw InvalidInput(concat("tensor: the shape ", to_string(shape), " has a negative size"));
    }
    count *= static_cast<double>(side);
  }
  if (!(count * static_cast<double>(element_size(dtype)) <= kMaxBytes)) {
    throw InvalidInput(concat("tensor: ", name_of(dtype), " ", to_string(shape),
                              " is larger than the limit of 16 GiB"));
  }
  return static_cast<std::size_t>(count);
}

template <typename From, typename Convert>
Tensor widened(const Tensor& source, const Convert& convert) {
  Tensor result(DType::kFloat32, source.shape());
  const auto* from = static_cast<const From*>(source.data());
  std::transform(from, from + source.size(), result.floats(), convert);
  return result;
}

template <typename From>
Tensor widened(const Tensor& source) {
  return widened<From>(source, [](From value) { return static_cast<float>(value); });
}

float bfloat_to_float(std::uint16_t value) {
  const std::uint32_t bits = std::uint32_t{value} << 16;
  float result = 0;
  std::memcpy(&result, &bits, sizeof result);
  return result;
}

}  // namespace

std::size_t element_size(DType dtype) {
  static constexpr std::array<std::size_t, 13> kSizes{4, 2, 2, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1};
  return kSizes.at(static_cast<std::size_t>(dtype));
}

std::string to_string(const Shape& shape) {
  return concat("(", join(shape, ", ", [](auto side) { return side; }), ")");
}

bool TensorInfo::is_static() const {
  return std::all_of(shape.begin(), shape.end(), [](std::int64_t side) { return side >= 0; });
}

std::string TensorInfo::describe() const {
  std::string sides;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const bool named = i < dim_names.size() && !dim_names[i].empty();
    sides +=
        concat(i == 0 ? "" : ", ", shape[i] >= 0 ? concat(shape[i]) : (named ? dim_names[i] : "?"));
  }
  return concat(name_of(dtype), " (", sides, ")");
}

Tensor::Tensor(DType dtype, Shape shape)
    : dtype_(dtype), shape_(std::move(shape)), size_(checked_size(dtype_, shape_)) {
  // Aligned by hand: glibc's aligned allocation splits its blocks, so that a tensor freed and made
  // again for each frame lands on fresh pages.
  std::size_t space = bytes() + kAlignment;
  data_ = ::operator new(space);
  owner_ = std::shared_ptr<void>(data_, [](void* block) { ::operator delete(block); });
  std::align(kAlignment, bytes(), data_, space);
}

Tensor::Tensor(DType dtype, Shape shape, void* data, std::shared_ptr<void> owner)
    : dtype_(dtype),
      shape_(std::move(shape)),
      size_(checked_size(dtype_, shape_)),
      data_(data),
      owner_(std::move(owner)) {
  if (data == nullptr && size_ != 0) {
    throw InvalidInput(concat("tensor: the data of shape ", to_string(shape_), " is null"));
  }
}

float* Tensor::floats() const {
  if (dtype_ != DType::kFloat32) {
    throw InvalidInput(concat("tensor: the type is ", name_of(dtype_), ", but float32 is needed"));
  }
  return static_cast<float*>(data_);
}

Tensor Tensor::to_float32() const {
  // clang-format off
  switch (dtype_) {
    case DType::kFloat32: break;
    case DType::kFloat16: return widened<std::uint16_t>(*this, half_to_float);
    case DType::kBfloat16: return widened<std::uint16_t>(*this, bfloat_to_float);
    case DType::kFloat64: return widened<double>(*this);
    case DType::kInt8: return widened<std::int8_t>(*this);
    case DType::kInt16: return widened<std::int16_t>(*this);
    case DType::kInt32: return widened<std::int32_t>(*this);
    case DType::kInt64: return widened<std::int64_t>(*this);
    case DType::kBool:
    case DType::kUint8: return widened<std::uint8_t>(*this);
    case DType::kUint16: return widened<std::uint16_t>(*this);
    case DType::kUint32: return widened<std::uint32_t>(*this);
    case DType::kUint64: return widened<std::uint64_t>(*this);
  }
  // clang-format on
  return *this;
}

Tensor Tensor::copy() const {
  Tensor result(dtype_, shape_);
  if (size_ != 0) std::memcpy(result.data(), data_, bytes());
  return result;
}

const Tensor& find_tensor(const NamedTensors& tensors, std::string_view name) {
  for (const NamedTensor& each : tensors) {
    if (each.name == name) return each.tensor;
  }
  throw InvalidInput(concat("there is no tensor named ", in_quotes(name), "; the names are: ",
                            join(tensors, ", ", [](const auto& each) { return each.name; })));
}

}  // namespace edgert
