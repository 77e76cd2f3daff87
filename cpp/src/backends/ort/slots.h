// The part of ONNX Runtime's C API that edgert calls. No wheel ships the real header, so the slots
// are declared here, and the tests' ort_slots_check.cpp proves each one against that header.
#pragma once

#include <cstddef>
#include <cstdint>

// ONNX Runtime's own tag names, so that the check can compare function types directly.
struct OrtAllocator;
struct OrtCANNProviderOptions;
struct OrtCUDAProviderOptionsV2;
struct OrtEnv;
struct OrtEpAssignedNode;
struct OrtEpAssignedSubgraph;
struct OrtEpDevice;
struct OrtHardwareDevice;
struct OrtMemoryInfo;
struct OrtModelMetadata;
struct OrtRunOptions;
struct OrtSession;
struct OrtSessionOptions;
struct OrtStatus;
struct OrtTensorRTProviderOptionsV2;
struct OrtTensorTypeAndShapeInfo;
struct OrtTypeInfo;
struct OrtValue;

namespace edgert::ort {

inline constexpr int kOldestApi = 17;
inline constexpr int kPluginApi = 22;
inline constexpr int kPlacementApi = 24;
inline constexpr int kNewestApi = 24;

// The API's enums are all 32-bit ints.
inline constexpr int kLogWarning = 2;
inline constexpr int kLogError = 3;
inline constexpr int kParallelExecution = 1;
inline constexpr int kDeviceAllocator = 0;
inline constexpr int kDefaultMemory = 0;
inline constexpr int kInvalidArgument = 2;
inline constexpr int kEngineError = 5;
inline constexpr int kInvalidProtobuf = 7;
inline constexpr int kNotImplemented = 9;

using LogFunction = void (*)(void* user, int level, const char* category, const char* id,
                             const char* location, const char* message);

using Texts = const char* const*;

// X(index in the table, first API version, name, result, parameters)
// clang-format off
#define EDGERT_ORT_SLOTS(X) \
  X(1, 1, GetErrorCode, int, (const OrtStatus*)) \
  X(2, 1, GetErrorMessage, const char*, (const OrtStatus*)) \
  X(4, 1, CreateEnvWithCustomLogger, OrtStatus*, (edgert::ort::LogFunction, void*, int, const char*, OrtEnv**)) \
  X(6, 1, DisableTelemetryEvents, OrtStatus*, (const OrtEnv*)) \
  X(7, 1, CreateSession, OrtStatus*, (const OrtEnv*, const char*, const OrtSessionOptions*, OrtSession**)) \
  X(8, 1, CreateSessionFromArray, OrtStatus*, (const OrtEnv*, const void*, std::size_t, const OrtSessionOptions*, OrtSession**)) \
  X(9, 1, Run, OrtStatus*, (OrtSession*, const OrtRunOptions*, const char* const*, const OrtValue* const*, std::size_t, const char* const*, std::size_t, OrtValue**)) \
  X(10, 1, CreateSessionOptions, OrtStatus*, (OrtSessionOptions**)) \
  X(13, 1, SetSessionExecutionMode, OrtStatus*, (OrtSessionOptions*, int)) \
  X(17, 1, DisableMemPattern, OrtStatus*, (OrtSessionOptions*)) \
  X(22, 1, SetSessionLogSeverityLevel, OrtStatus*, (OrtSessionOptions*, int)) \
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
  X(125, 4, GetAvailableProviders, OrtStatus*, (char***, int*)) \
  X(126, 4, ReleaseAvailableProviders, OrtStatus*, (char**, int)) \
  X(130, 5, AddSessionConfigEntry, OrtStatus*, (OrtSessionOptions*, const char*, const char*)) \
  X(170, 9, SessionOptionsAppendExecutionProvider_TensorRT_V2, OrtStatus*, (OrtSessionOptions*, const OrtTensorRTProviderOptionsV2*)) \
  X(171, 9, CreateTensorRTProviderOptions, OrtStatus*, (OrtTensorRTProviderOptionsV2**)) \
  X(172, 9, UpdateTensorRTProviderOptions, OrtStatus*, (OrtTensorRTProviderOptionsV2*, edgert::ort::Texts, edgert::ort::Texts, std::size_t)) \
  X(174, 9, ReleaseTensorRTProviderOptions, void, (OrtTensorRTProviderOptionsV2*)) \
  X(204, 11, SessionOptionsAppendExecutionProvider_CUDA_V2, OrtStatus*, (OrtSessionOptions*, const OrtCUDAProviderOptionsV2*)) \
  X(205, 11, CreateCUDAProviderOptions, OrtStatus*, (OrtCUDAProviderOptionsV2**)) \
  X(206, 11, UpdateCUDAProviderOptions, OrtStatus*, (OrtCUDAProviderOptionsV2*, edgert::ort::Texts, edgert::ort::Texts, std::size_t)) \
  X(208, 11, ReleaseCUDAProviderOptions, void, (OrtCUDAProviderOptionsV2*)) \
  X(216, 12, SessionOptionsAppendExecutionProvider, OrtStatus*, (OrtSessionOptions*, const char*, edgert::ort::Texts, edgert::ort::Texts, std::size_t)) \
  X(220, 13, SessionOptionsAppendExecutionProvider_CANN, OrtStatus*, (OrtSessionOptions*, const OrtCANNProviderOptions*)) \
  X(221, 13, CreateCANNProviderOptions, OrtStatus*, (OrtCANNProviderOptions**)) \
  X(222, 13, UpdateCANNProviderOptions, OrtStatus*, (OrtCANNProviderOptions*, edgert::ort::Texts, edgert::ort::Texts, std::size_t)) \
  X(224, 13, ReleaseCANNProviderOptions, void, (OrtCANNProviderOptions*)) \
  X(301, 22, RegisterExecutionProviderLibrary, OrtStatus*, (OrtEnv*, const char*, const char*)) \
  X(303, 22, GetEpDevices, OrtStatus*, (const OrtEnv*, const OrtEpDevice* const**, std::size_t*)) \
  X(304, 22, SessionOptionsAppendExecutionProvider_V2, OrtStatus*, (OrtSessionOptions*, OrtEnv*, const OrtEpDevice* const*, std::size_t, edgert::ort::Texts, edgert::ort::Texts, std::size_t)) \
  X(307, 22, HardwareDevice_Type, int, (const OrtHardwareDevice*)) \
  X(316, 22, EpDevice_Device, const OrtHardwareDevice*, (const OrtEpDevice*)) \
  X(407, 24, Session_GetEpGraphAssignmentInfo, OrtStatus*, (const OrtSession*, const OrtEpAssignedSubgraph* const**, std::size_t*)) \
  X(408, 24, EpAssignedSubgraph_GetEpName, OrtStatus*, (const OrtEpAssignedSubgraph*, const char**)) \
  X(409, 24, EpAssignedSubgraph_GetNodes, OrtStatus*, (const OrtEpAssignedSubgraph*, const OrtEpAssignedNode* const**, std::size_t*)) \
  X(410, 24, EpAssignedNode_GetName, OrtStatus*, (const OrtEpAssignedNode*, const char**)) \
  X(412, 24, EpAssignedNode_GetOperatorType, OrtStatus*, (const OrtEpAssignedNode*, const char**))
// clang-format on

}  // namespace edgert::ort
