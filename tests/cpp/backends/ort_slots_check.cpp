// Proves our slot table against ONNX Runtime's real header. If this compiles, it has passed.
#include <onnxruntime_c_api.h>

#include <cstddef>
#include <type_traits>

#include "backends/ort/slots.h"

namespace {

// A type with each enum replaced by int and noexcept dropped, which is how the table spells it.
template <typename Type>
struct Plain {
  using type = std::conditional_t<std::is_enum_v<Type>, int, Type>;
};

template <typename Type>
struct Plain<Type*> {
  using type = typename Plain<Type>::type*;
};

template <typename Result, typename... Parameters, bool kNoexcept>
struct Plain<Result(Parameters...) noexcept(kNoexcept)> {
  using type = typename Plain<Result>::type(typename Plain<Parameters>::type...);
};

// NOLINTBEGIN(bugprone-macro-parentheses): `parameters` brings its own.
#define EDGERT_CHECK_SLOT(index, since, name, Result, parameters)   \
  static_assert(offsetof(OrtApi, name) == (index) * sizeof(void*)); \
  static_assert(std::is_same_v<Plain<decltype(OrtApi::name)>::type, Result(*) parameters>);
// NOLINTEND(bugprone-macro-parentheses)
EDGERT_ORT_SLOTS(EDGERT_CHECK_SLOT)

static_assert(edgert::ort::kNewestApi == ORT_API_VERSION);
static_assert(edgert::ort::kLogWarning == ORT_LOGGING_LEVEL_WARNING);
static_assert(edgert::ort::kLogError == ORT_LOGGING_LEVEL_ERROR);
static_assert(edgert::ort::kParallelExecution == ORT_PARALLEL);
static_assert(edgert::ort::kDeviceAllocator == OrtDeviceAllocator);
static_assert(edgert::ort::kDefaultMemory == OrtMemTypeDefault);
static_assert(edgert::ort::kInvalidArgument == ORT_INVALID_ARGUMENT);
static_assert(edgert::ort::kInvalidProtobuf == ORT_INVALID_PROTOBUF);
static_assert(edgert::ort::kEngineError == ORT_ENGINE_ERROR);
static_assert(edgert::ort::kNotImplemented == ORT_NOT_IMPLEMENTED);
static_assert(OrtHardwareDeviceType_CPU == 0 && OrtHardwareDeviceType_GPU == 1 &&
              OrtHardwareDeviceType_NPU == 2);
static_assert(sizeof(OrtErrorCode) == sizeof(int));

}  // namespace
