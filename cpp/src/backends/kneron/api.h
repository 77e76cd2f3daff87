// The part of Kneron PLUS's C interface that edgert calls, for releases 2.x and 3.x.
#pragma once

#include <cstddef>
#include <cstdint>

namespace edgert::kneron {

using Handle = struct DeviceGroup*;

inline constexpr int kUsbTimeout = -7;
inline constexpr int kNoSuchDevice = 10;
inline constexpr int kInvalidModel = 21;
inline constexpr int kNoFirmware = 24;
inline constexpr int kHeldElsewhere = 27;
inline constexpr int kCannotConnect = 28;
inline constexpr int kHoldsAnotherModel = 40;

inline constexpr int kSuperSpeed = 4;
// CHW, and on the KL730 the ONNX order. The default gives rows before channels on the KL520.
inline constexpr int kChannelsFirst = 1;
inline constexpr std::uint32_t kOff = 1;  // For resizing and padding, where 0 is no value.
inline constexpr std::uint32_t kRgba8888 = 0x0d;
inline constexpr std::uint32_t kRaw8 = 0x20;
// 2.x has room for 5 and 3.0 for 50, but the lists come last and only used entries are touched.
inline constexpr std::size_t kMostInputs = 100;

enum class DataLayout : std::uint32_t {
  kUnknown,
  k4W4C8B,
  k1W16C8B,
  k16W1C8B,
  k8W1C16B,
  k4W4C8BHighLow,
  k1W16C8BHighLow,
  k16W1C8BHighLow,
  kRaw8B,
  kRaw16B,
  kRawFloat,
  k1W16C8BCompact,
  k1W16C8BHighLowCompact,
  kHW4C8BKeepAlpha,
  kHW4C8BDropAlpha,
  kHW1C8B,
};

// Pointers in these can be misaligned: copy them out, and bind no reference to them.
#pragma pack(push, 4)

struct ScanEntry {
  std::uint32_t port;
  std::uint16_t vendor, product;
  std::int32_t link_speed;
  std::uint32_t serial;
  std::uint8_t connectable;
  char port_path[20];
  char firmware[30];
};

struct Quantization2 {
  float scale;
  std::int32_t radix;
};

struct Quantization3 {
  std::int32_t radix;
  std::uint32_t scale_type;
  std::uint8_t scale[8];
};

struct Sides {
  std::uint32_t count;
  const std::int32_t* values;
};

struct Tensor2 {
  std::uint32_t index;
  const char* name;
  Sides npu, onnx;
  DataLayout layout;
  std::uint32_t quantization_count;
  const Quantization2* quantizations;
};

struct Tensor3 {
  struct Planar {
    Sides npu, onnx, permutation;
  };
  struct Strided {
    Sides shape;
    const std::uint32_t* onnx_strides;
    const std::uint32_t* npu_strides;
  };

  std::uint32_t index;
  const char* name;
  DataLayout layout;
  std::uint32_t shape_version;
  union {
    Planar planar;    // Version 1.
    Strided strided;  // Version 2.
  };
  std::uint32_t quantization_version, quantized_axis, quantization_count;
  const Quantization3* quantizations;
};

struct ModelDescriptor {
  std::uint32_t target, version, id, input_count;
  const void* inputs;  // Tensor2 or Tensor3.
  std::uint32_t output_count;
  const void* outputs;
  std::uint32_t schema_versions[6];
  std::uint32_t raw_bytes;
};

struct NefDescriptor {
  std::uint8_t unused[52];
  std::uint32_t model_count;
  const ModelDescriptor* models;
};

// The public start of what a Handle points to.
struct DeviceGroup {
  std::int32_t timeout, device_count, product;
  NefDescriptor loaded;
  std::uint32_t model_bytes, input_bytes, input_buffers, result_bytes, result_buffers;
};

struct ImageInput {
  std::uint32_t width, height, resize, padding, format, normalisation, crop_count;
  std::uint32_t crops[20];
  const void* pixels;
};

struct DataInput {
  std::uint32_t bytes;
  const void* data;
};

template <typename Input>
struct Inference {
  std::uint32_t number, model_id, input_count;
  Input inputs[kMostInputs];
};

// A data result has only the first four fields.
struct ResultHeader {
  std::uint32_t number, crop, output_count, product;
  std::uint8_t preprocessing[4 + 60 * kMostInputs];
};

// The values follow each of these.
struct FloatNode2 {
  std::uint32_t width, height, channels, count;
};

struct FloatNode3 {
  const char* name;
  Sides shape;
  std::uint32_t count;
};

#pragma pack(pop)

#if UINTPTR_MAX == UINT64_MAX
static_assert(sizeof(ScanEntry) == 68 && offsetof(ScanEntry, connectable) == 16 &&
              offsetof(ScanEntry, firmware) == 37);
static_assert(sizeof(Quantization2) == 8 && sizeof(Quantization3) == 16);
static_assert(sizeof(Tensor2) == 52 && offsetof(Tensor2, onnx) == 24 &&
              offsetof(Tensor2, layout) == 36 && offsetof(Tensor2, quantizations) == 44);
static_assert(sizeof(Tensor3) == 76 && offsetof(Tensor3, planar) == 20 &&
              offsetof(Tensor3, planar.permutation) == 44 &&
              offsetof(Tensor3, strided.npu_strides) == 40 &&
              offsetof(Tensor3, quantized_axis) == 60 && offsetof(Tensor3, quantizations) == 68);
static_assert(sizeof(ModelDescriptor) == 64 && offsetof(ModelDescriptor, outputs) == 28 &&
              offsetof(ModelDescriptor, raw_bytes) == 60);
static_assert(sizeof(NefDescriptor) == 64 && offsetof(NefDescriptor, models) == 56);
static_assert(sizeof(DeviceGroup) == 96 && offsetof(DeviceGroup, input_bytes) == 80);
static_assert(sizeof(Inference<ImageInput>) == 11612 && offsetof(ImageInput, pixels) == 108);
static_assert(sizeof(Inference<DataInput>) == 1212 && sizeof(ResultHeader) == 6020);
static_assert(sizeof(FloatNode2) == 16 && sizeof(FloatNode3) == 24);
#endif

// X(name, result, parameters)
// clang-format off
#define EDGERT_PLUS_FUNCTIONS(X) \
  X(kp_get_version, const char*, ()) \
  X(kp_error_string, const char*, (int)) \
  X(kp_scan_devices, const void*, ()) \
  X(kp_connect_devices, Handle, (int, int*, int*)) \
  X(kp_disconnect_devices, int, (Handle)) \
  X(kp_set_timeout, void, (Handle, int)) \
  X(kp_load_firmware_from_file, int, (Handle, const char*, const char*)) \
  X(kp_load_model, int, (Handle, void*, int, NefDescriptor*)) \
  X(kp_release_model_nef_descriptor, int, (NefDescriptor*)) \
  X(kp_generic_image_inference_send, int, (Handle, Inference<ImageInput>*)) \
  X(kp_generic_image_inference_receive, int, (Handle, ResultHeader*, std::uint8_t*, std::uint32_t)) \
  X(kp_generic_data_inference_send, int, (Handle, Inference<DataInput>*)) \
  X(kp_generic_data_inference_receive, int, (Handle, ResultHeader*, std::uint8_t*, std::uint32_t)) \
  X(kp_generic_inference_retrieve_float_node, void*, (std::uint32_t, std::uint8_t*, int))
// clang-format on

struct Api {
// NOLINTBEGIN(bugprone-macro-parentheses): these are parts of a declaration.
#define EDGERT_DECLARE(name, Result, parameters) Result(*name) parameters = nullptr;
  // NOLINTEND(bugprone-macro-parentheses)
  EDGERT_PLUS_FUNCTIONS(EDGERT_DECLARE)
#undef EDGERT_DECLARE
  void (*kp_release_float_node_output)(void*) = nullptr;  // 3.x only.
};

}  // namespace edgert::kneron
