// The part of ONNX Runtime's C API that edgert calls. No wheel ships the real header, so the slots
// are declared here, and tests/cpp/ort_slots_check.cpp proves each one against that header.
#pragma once

#include <cstddef>
#include <cstdint>

// ONNX Runtime's own tag names, so that the check can compare function types directly.
struct OrtAllocator;
struct OrtEnv;
struct OrtMemoryInfo;
struct OrtModelMetadata;
struct OrtRunOptions;
struct OrtSession;
struct OrtSessionOptions;
struct OrtStatus;
struct OrtTensorTypeAndShapeInfo;
struct OrtTypeInfo;
struct OrtValue;

namespace edgert::ort {

inline constexpr int kOldestApi = 17;
inline constexpr int kNewestApi = 24;

// The API's enums are all 32-bit ints.
inline constexpr int kLogError = 3;
inline constexpr int kParallelExecution = 1;
inline constexpr int kDeviceAllocator = 0;
inline constexpr int kDefaultMemory = 0;
inline constexpr int kInvalidArgument = 2;
inline constexpr int kInvalidProtobuf = 7;

using LogFunction = void (*)(void* user, int level, const char* category, const char* id,
                             const char* location, const char* message);

// X(index in the table, first API version, name, result, parameters)
// clang-format off
#define EDGERT_ORT_SLOTS(X) \
  X(1, 1, GetErrorCode, int, (const OrtStatus*)) \
  X(2, 1, GetErrorMessage, const char*, (const OrtStatus*)) \
  X(4, 1, CreateEnvWithCustomLogger, OrtStatus*, (edgert::ort::LogFunction, void*, int, const char*, OrtEnv**)) \
  X(6, 1, DisableTelemetryEvents, OrtStatus*, (const OrtEnv*)) \
  X(7, 1, CreateSession, OrtStatus*, (const OrtEnv*, const char*, const OrtSessionOptions*, OrtSession**)) \
  X(9, 1, Run, OrtStatus*, (OrtSession*, const OrtRunOptions*, const char* const*, const OrtValue* const*, std::size_t, const char* const*, std::size_t, OrtValue**)) \
  X(10, 1, CreateSessionOptions, OrtStatus*, (OrtSessionOptions**)) \
  X(13, 1, SetSessionExecutionMode, OrtStatus*, (OrtSessionOptions*, int)) \
  X(23, 1, SetSessionGraphOptimizationLevel, OrtStatus*, (OrtSessionOptions*, int)) \
  X(24, 1, SetIntraOpNumThreads, OrtStatus*, (OrtSessionOptions*, int)) \
  X(25, 1, SetInterOpNumThreads, OrtStatus*, (OrtSessionOptions*, int)) \
  X(30, 1, SessionGetInputCount, OrtStatus*, (const OrtSession*, std::size_t*)) \
  X(31, 1, SessionGetOutputCount, OrtStatus*, (const OrtSession*, std::size_t*)) \
  X(33, 1, SessionGetInputTypeInfo, OrtStatus*, (const OrtSession*, std::size_t, OrtTypeInfo**)) \
  X(34, 1, SessionGetOutputTypeInfo, OrtStatus*, (const OrtSession*, std::size_t, OrtTypeInfo**)) \
  X(36, 1, SessionGetInputName, OrtStatus*, (const OrtSession*, std::size_t, OrtAllocator*, char**)) \
  X(37, 1, SessionGetOutputName, OrtStatus*, (const OrtSession*, std::size_t, OrtAllocator*, char**)) \
  X(49, 1, CreateTensorWithDataAsOrtValue, OrtStatus*, (const OrtMemoryInfo*, void*, std::size_t, const std::int64_t*, std::size_t, int, OrtValue**)) \
  X(51, 1, GetTensorMutableData, OrtStatus*, (OrtValue*, void**)) \
  X(55, 1, CastTypeInfoToTensorInfo, OrtStatus*, (const OrtTypeInfo*, const OrtTensorTypeAndShapeInfo**)) \
  X(60, 1, GetTensorElementType, OrtStatus*, (const OrtTensorTypeAndShapeInfo*, int*)) \
  X(61, 1, GetDimensionsCount, OrtStatus*, (const OrtTensorTypeAndShapeInfo*, std::size_t*)) \
  X(62, 1, GetDimensions, OrtStatus*, (const OrtTensorTypeAndShapeInfo*, std::int64_t*, std::size_t)) \
  X(63, 1, GetSymbolicDimensions, OrtStatus*, (const OrtTensorTypeAndShapeInfo*, const char**, std::size_t)) \
  X(65, 1, GetTensorTypeAndShape, OrtStatus*, (const OrtValue*, OrtTensorTypeAndShapeInfo**)) \
  X(69, 1, CreateCpuMemoryInfo, OrtStatus*, (int, int, OrtMemoryInfo**)) \
  X(76, 1, AllocatorFree, OrtStatus*, (OrtAllocator*, void*)) \
  X(78, 1, GetAllocatorWithDefaultOptions, OrtStatus*, (OrtAllocator**)) \
  X(93, 1, ReleaseStatus, void, (OrtStatus*)) \
  X(95, 1, ReleaseSession, void, (OrtSession*)) \
  X(96, 1, ReleaseValue, void, (OrtValue*)) \
  X(98, 1, ReleaseTypeInfo, void, (OrtTypeInfo*)) \
  X(99, 1, ReleaseTensorTypeAndShapeInfo, void, (OrtTensorTypeAndShapeInfo*)) \
  X(100, 1, ReleaseSessionOptions, void, (OrtSessionOptions*)) \
  X(111, 2, SessionGetModelMetadata, OrtStatus*, (const OrtSession*, OrtModelMetadata**)) \
  X(116, 2, ModelMetadataLookupCustomMetadataMap, OrtStatus*, (const OrtModelMetadata*, OrtAllocator*, const char*, char**)) \
  X(118, 2, ReleaseModelMetadata, void, (OrtModelMetadata*)) \
  X(123, 3, ModelMetadataGetCustomMetadataMapKeys, OrtStatus*, (const OrtModelMetadata*, OrtAllocator*, char***, std::int64_t*)) \
  X(130, 5, AddSessionConfigEntry, OrtStatus*, (OrtSessionOptions*, const char*, const char*))
// clang-format on

}  // namespace edgert::ort
