// Constants, and the operators that make them. They are worked out when a network is planned.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/engine/graph/weights.h"
#include "backends/engine/operators/call.h"
#include "base/half.h"

namespace edgert::engine {
namespace {

template <typename Number>
double read_as(const Tensor& tensor, std::int64_t index) {
  return static_cast<double>(static_cast<const Number*>(tensor.data())[index]);
}

double read_number(const Tensor& tensor, std::int64_t index) {
  if (tensor.dtype() == DType::kFloat32) return read_as<float>(tensor, index);
  if (tensor.dtype() == DType::kInt64) return read_as<std::int64_t>(tensor, index);
  if (tensor.dtype() == DType::kInt32) return read_as<std::int32_t>(tensor, index);
  if (tensor.dtype() == DType::kFloat64) return read_as<double>(tensor, index);
  if (tensor.dtype() == DType::kBool) return read_as<std::uint8_t>(tensor, index) != 0 ? 1 : 0;
  return half_to_float(static_cast<const std::uint16_t*>(tensor.data())[index]);
}

// A double holds every size exactly. The larger numbers that graphs have only mean "to the end".
std::int64_t to_integer(double number) {
  require_shape(!std::isnan(number), "a whole number is NaN");
  if (std::abs(number) >= 0x1p63) return number > 0 ? INT64_MAX : INT64_MIN;
  return static_cast<std::int64_t>(number);
}

void write_number(const Tensor& tensor, std::size_t index, double number) {
  void* const data = tensor.data();
  if (tensor.dtype() == DType::kFloat32) {
    static_cast<float*>(data)[index] = static_cast<float>(number);
  } else if (tensor.dtype() == DType::kInt64) {
    static_cast<std::int64_t*>(data)[index] = to_integer(number);
  } else if (tensor.dtype() == DType::kInt32) {
    require(number >= INT32_MIN && number <= INT32_MAX, "a number does not fit int32");
    static_cast<std::int32_t*>(data)[index] = static_cast<std::int32_t>(number);
  } else if (tensor.dtype() == DType::kFloat64) {
    static_cast<double*>(data)[index] = number;
  } else {
    require(tensor.dtype() == DType::kBool, "float16 is not supported");
    static_cast<std::uint8_t*>(data)[index] = number != 0 ? 1 : 0;
  }
}

Value list_of(Builder& build, DType dtype, const std::vector<double>& numbers) {
  return build.constant(dtype, {static_cast<std::int64_t>(numbers.size())}, numbers);
}

}  // namespace

Value Builder::constant(const Tensor& tensor) {
  const View view = new_buffer(tensor.shape(), Buffer::Home::kConstant);
  network.buffers.back().constant = tensor;
  return view;
}

Value Builder::constant(DType dtype, const Shape& shape, const std::vector<double>& numbers) {
  const Tensor tensor(dtype, shape);
  for (std::size_t i = 0; i < tensor.size(); ++i) write_number(tensor, i, numbers[i]);
  return constant(tensor);
}

bool Builder::is_constant(const Value& value) const {
  return !value.is_scattered() && buffer(value.view.buffer).home == Buffer::Home::kConstant;
}

DType Builder::dtype(const Value& value) const {
  return is_constant(value) ? storage(value).dtype() : DType::kFloat32;
}

const Tensor& Builder::storage(const Value& constant) const {
  require(is_constant(constant), "an input that must be a constant is computed");
  return buffer(constant.view.buffer).constant;
}

std::vector<double> Builder::numbers(const Value& value) {
  const Tensor& tensor = storage(value);
  charge(4 * count_of(value.shape()));
  std::vector<double> all;
  for (const std::int64_t offset : value.view.offsets()) all.push_back(read_number(tensor, offset));
  return all;
}

Shape Builder::integers(const Value& value) {
  Shape all;
  for (const double number : numbers(value)) all.push_back(to_integer(number));
  require(dtype(value) == DType::kInt64 || dtype(value) == DType::kInt32,
          "an input that must hold whole numbers does not");
  return all;
}

namespace operators {

void constant(Call& call) {
  Builder& build = call.build;
  if (const std::optional<Tensor> tensor = call.tensor("value")) {
    call.give(build.constant(*tensor));
  } else if (const std::optional<Shape> ints = call.list("value_ints")) {
    call.give(list_of(build, DType::kInt64, {ints->begin(), ints->end()}));
  } else if (const auto floats = call.reals("value_floats")) {
    call.give(list_of(build, DType::kFloat32, {floats->begin(), floats->end()}));
  } else if (call.has("value_int")) {
    call.give(
        build.constant(DType::kInt64, {}, {static_cast<double>(call.integer("value_int", 0))}));
  } else if (call.has("value_float")) {
    call.give(build.scalar(call.real("value_float", 0)));
  }
}

void constant_of_shape(Call& call) {
  const std::optional<Tensor> tensor = call.tensor("value");
  const Value value = tensor ? call.build.constant(*tensor) : call.build.scalar(0);
  require(!tensor || tensor->size() == 1, "the value is not one number");
  call.give(call.build.reshaped(value, {}).view.broadcast(call.integers(0)));
}

void shape(Call& call) {
  const Shape& sides = call.any(0).shape();
  const auto rank = static_cast<std::int64_t>(sides.size());
  const auto place = [&](const char* name, std::int64_t otherwise) {
    const std::int64_t given = call.opset >= 15 ? call.integer(name, otherwise) : otherwise;
    return sides.begin() + std::clamp<std::int64_t>(given < 0 ? given + rank : given, 0, rank);
  };
  const auto first = place("start", 0);
  call.give(list_of(call.build, DType::kInt64, {first, std::max(first, place("end", rank))}));
}

void cast(Call& call) {
  const Value& value = call.any(0);
  const std::optional<DType> to = dtype_of(call.integer("to", 0));
  call.integer("saturate", 1);  // Only for 8-bit floats.
  require(to.has_value(), "that type is not supported");
  if (to == call.build.dtype(value)) return call.give(value);
  require(call.build.is_constant(value), "only constants can change their type");
  call.give(call.build.constant(*to, value.shape(), call.build.numbers(value)));
}

void range(Call& call) {
  const DType dtype = call.build.dtype(call.any(0));
  const double start = call.number(0);
  const double step = call.number(2);
  const double count = std::max(std::ceil((call.number(1) - start) / step), 0.0);
  require_shape(step != 0 && 4 * count <= kMostElements, "the range is endless or too long");
  require(start == std::floor(start) && step == std::floor(step), "only whole steps are supported");
  call.build.charge(4 * static_cast<std::int64_t>(count));
  std::vector<double> numbers(static_cast<std::size_t>(count));
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = start + step * static_cast<double>(i);
  call.give(list_of(call.build, dtype, numbers));
}

void equal(Call& call) {
  call.give(fold(call.build, call.any(0), call.any(1), DType::kBool,
                 [](double a, double b) { return a == b ? 1.0 : 0.0; }));
}

void where(Call& call) {
  Builder& build = call.build;
  const Shape shape =
      common_shape(call.any(0).shape(), common_shape(call.any(1).shape(), call.any(2).shape()));
  const std::vector<double> holds = spread(build, call.any(0), shape);
  const std::vector<double> chosen = spread(build, call.any(1), shape);
  std::vector<double> result = spread(build, call.any(2), shape);
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = holds[i] != 0 ? chosen[i] : result[i];
  call.give(build.constant(build.dtype(call.any(1)), shape, result));
}

void floor(Call& call) {
  call.give(fold(call.build, call.any(0), [](double x) { return std::floor(x); }));
}

void ceil(Call& call) {
  call.give(fold(call.build, call.any(0), [](double x) { return std::ceil(x); }));
}

void sqrt(Call& call) {
  call.give(fold(call.build, call.any(0), [](double x) { return std::sqrt(x); }));
}

void mod(Call& call) {
  require(!call.flag("fmod", 0), "fmod is not supported");
  call.integers(1);
  call.give(fold(call.build, call.any(0), call.any(1), call.build.dtype(call.any(0)),
                 [](double a, double b) { return a - b * std::floor(a / b); }));
}

}  // namespace operators

std::vector<double> spread(Builder& build, const Value& constant, const Shape& shape) {
  build.storage(constant);
  return build.numbers(constant.view.broadcast(shape));
}

Value fold(Builder& build, const Value& a, const Value& b, DType dtype,
           double (*how)(double, double)) {
  const Shape shape = common_shape(a.shape(), b.shape());
  std::vector<double> result = spread(build, a, shape);
  const std::vector<double> others = spread(build, b, shape);
  require(build.dtype(a) == build.dtype(b), "the inputs' types differ");
  const bool whole = build.dtype(a) == DType::kInt64;
  for (std::size_t i = 0; i < result.size(); ++i) {
    const double answer = how(result[i], others[i]);
    require_shape(!whole || std::abs(result[i]) + std::abs(others[i]) + std::abs(answer) < 0x1p53,
                  "a whole number is too large, or is divided by zero");
    result[i] = answer;
  }
  return build.constant(dtype, shape, result);
}

Value fold(Builder& build, const Value& x, double (*how)(double)) {
  std::vector<double> result = build.numbers(x);
  for (double& number : result) number = how(number);
  return build.constant(build.dtype(x), x.shape(), result);
}

}  // namespace edgert::engine
