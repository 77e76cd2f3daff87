// The part of AscendCL's C interface that edgert calls. It is the same from API 1.0 (2021) on.
#pragma once

#include <cstddef>
#include <cstdint>

namespace edgert::ascend {

// Other codes differ between releases, so nothing branches on them.
inline constexpr int kRepeatInit = 100002;
inline constexpr int kRepeatFinalize = 100037;

// The API's enums are all 32-bit ints.
inline constexpr int kRunsOnDevice = 0;
inline constexpr int kHostToDevice = 1;
inline constexpr int kDeviceToHost = 2;
inline constexpr int kHugePagesFirst = 0;

inline constexpr std::size_t kAllInputs = static_cast<std::size_t>(-1);
inline constexpr std::size_t kMostEntries = 128;

struct IoDims {
  char name[kMostEntries];
  std::size_t count;
  std::int64_t dims[kMostEntries];
};

struct BatchGears {
  std::size_t count;
  std::uint64_t batch[kMostEntries];
};

struct SizeGears {
  std::size_t count;
  std::uint64_t height_width[kMostEntries][2];
};

struct DimsRange {
  std::size_t count;
  std::int64_t least_most[kMostEntries][2];
};

static_assert(sizeof(void*) != 8 || (sizeof(IoDims) == 1160 && offsetof(IoDims, count) == 128 &&
                                     offsetof(IoDims, dims) == 136 && sizeof(BatchGears) == 1032 &&
                                     sizeof(SizeGears) == 2056 && sizeof(DimsRange) == 2056));

// X(name, result, parameters). Handles are all void*.
// clang-format off
#define EDGERT_ACL_REQUIRED(X) \
  X(aclInit, int, (const char*)) \
  X(aclFinalize, int, ()) \
  X(aclrtGetVersion, int, (std::int32_t*, std::int32_t*, std::int32_t*)) \
  X(aclrtGetDeviceCount, int, (std::uint32_t*)) \
  X(aclrtSetDevice, int, (std::int32_t)) \
  X(aclrtResetDevice, int, (std::int32_t)) \
  X(aclrtGetRunMode, int, (int*)) \
  X(aclrtCreateContext, int, (void**, std::int32_t)) \
  X(aclrtDestroyContext, int, (void*)) \
  X(aclrtSetCurrentContext, int, (void*)) \
  X(aclrtGetCurrentContext, int, (void**)) \
  X(aclrtCreateStream, int, (void**)) \
  X(aclrtDestroyStream, int, (void*)) \
  X(aclrtSynchronizeStream, int, (void*)) \
  X(aclrtMalloc, int, (void**, std::size_t, int)) \
  X(aclrtFree, int, (void*)) \
  X(aclrtMallocHost, int, (void**, std::size_t)) \
  X(aclrtFreeHost, int, (void*)) \
  X(aclrtMemcpy, int, (void*, std::size_t, const void*, std::size_t, int)) \
  X(aclCreateDataBuffer, void*, (void*, std::size_t)) \
  X(aclUpdateDataBuffer, int, (void*, void*, std::size_t)) \
  X(aclDestroyDataBuffer, int, (const void*)) \
  X(aclGetDataBufferAddr, void*, (const void*)) \
  X(aclGetDataBufferSizeV2, std::size_t, (const void*)) \
  X(aclmdlLoadFromFile, int, (const char*, std::uint32_t*)) \
  X(aclmdlUnload, int, (std::uint32_t)) \
  X(aclmdlCreateDesc, void*, ()) \
  X(aclmdlGetDesc, int, (void*, std::uint32_t)) \
  X(aclmdlDestroyDesc, int, (void*)) \
  X(aclmdlGetNumInputs, std::size_t, (void*)) \
  X(aclmdlGetNumOutputs, std::size_t, (void*)) \
  X(aclmdlGetInputSizeByIndex, std::size_t, (void*, std::size_t)) \
  X(aclmdlGetOutputSizeByIndex, std::size_t, (void*, std::size_t)) \
  X(aclmdlGetInputDims, int, (const void*, std::size_t, IoDims*)) \
  X(aclmdlGetInputDimsV2, int, (const void*, std::size_t, IoDims*)) \
  X(aclmdlGetOutputDims, int, (const void*, std::size_t, IoDims*)) \
  X(aclmdlGetCurOutputDims, int, (const void*, std::size_t, IoDims*)) \
  X(aclmdlGetInputNameByIndex, const char*, (const void*, std::size_t)) \
  X(aclmdlGetOutputNameByIndex, const char*, (const void*, std::size_t)) \
  X(aclmdlGetInputDataType, int, (const void*, std::size_t)) \
  X(aclmdlGetOutputDataType, int, (const void*, std::size_t)) \
  X(aclmdlGetInputFormat, int, (const void*, std::size_t)) \
  X(aclmdlCreateDataset, void*, ()) \
  X(aclmdlAddDatasetBuffer, int, (void*, void*)) \
  X(aclmdlDestroyDataset, int, (const void*)) \
  X(aclmdlExecute, int, (std::uint32_t, const void*, void*)) \
  X(aclmdlExecuteAsync, int, (std::uint32_t, const void*, void*, void*)) \
  X(aclmdlGetDynamicBatch, int, (const void*, BatchGears*)) \
  X(aclmdlGetDynamicHW, int, (const void*, std::size_t, SizeGears*)) \
  X(aclmdlGetInputDynamicGearCount, int, (const void*, std::size_t, std::size_t*)) \
  X(aclmdlGetInputDynamicDims, int, (const void*, std::size_t, IoDims*, std::size_t)) \
  X(aclmdlSetDynamicBatchSize, int, (std::uint32_t, void*, std::size_t, std::uint64_t)) \
  X(aclmdlSetDynamicHWSize, int, (std::uint32_t, void*, std::size_t, std::uint64_t, std::uint64_t)) \
  X(aclmdlSetInputDynamicDims, int, (std::uint32_t, void*, std::size_t, const IoDims*)) \
  X(aclCreateTensorDesc, void*, (int, int, const std::int64_t*, int)) \
  X(aclDestroyTensorDesc, void, (const void*)) \
  X(aclGetTensorDescNumDims, std::size_t, (const void*)) \
  X(aclGetTensorDescDimV2, int, (const void*, std::size_t, std::int64_t*))

// Older releases lack these.
#define EDGERT_ACL_OPTIONAL(X) \
  X(aclGetRecentErrMsg, const char*, ()) \
  X(aclrtGetSocName, const char*, ()) \
  X(aclrtSynchronizeStreamWithTimeout, int, (void*, std::int32_t)) \
  X(aclmdlGetInputDimsRange, int, (const void*, std::size_t, DimsRange*)) \
  X(aclmdlSetDatasetTensorDesc, int, (void*, void*, std::size_t)) \
  X(aclmdlGetDatasetTensorDesc, void*, (const void*, std::size_t))
// clang-format on

// A function with its name, for messages.
template <typename Signature>
struct Function {
  const char* name;
  Signature* call = nullptr;

  explicit operator bool() const { return call != nullptr; }
};

struct Api {
// NOLINTBEGIN(bugprone-macro-parentheses): these are parts of a declaration.
#define EDGERT_DECLARE(name, Result, parameters) Function<Result parameters> name{#name};
  // NOLINTEND(bugprone-macro-parentheses)
  EDGERT_ACL_REQUIRED(EDGERT_DECLARE)
  EDGERT_ACL_OPTIONAL(EDGERT_DECLARE)
#undef EDGERT_DECLARE
};

}  // namespace edgert::ascend
