#include "backends/ort/model_info.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert::ort {
namespace {

// In the order of DType.
constexpr std::array kElementTypes{1, 10, 16, 11, 3, 5, 6, 7, 2, 4, 12, 13, 9};

TensorInfo read_tensor_info(const Runtime& ort, std::string name, const OrtTypeInfo* type) {
  const OrtTensorTypeAndShapeInfo* tensor = nullptr;
  ort.check(ort.CastTypeInfoToTensorInfo(type, &tensor));
  if (tensor == nullptr) {
    throw ModelError(concat(in_quotes(name),
                            " is a sequence, map or optional value, but edgert "
                            "runs models whose inputs and outputs are tensors"));
  }
  int element = 0;
  ort.check(ort.GetTensorElementType(tensor, &element));
  const auto* found = std::find(kElementTypes.begin(), kElementTypes.end(), element);
  if (found == kElementTypes.end()) {
    constexpr int kString = 8;
    throw ModelError(concat(in_quotes(name), " holds ",
                            element == kString ? "strings" : concat("ONNX type ", element),
                            ", but edgert needs bool, or integers or floats of 8 to 64 bits"));
  }
  TensorInfo info{std::move(name),
                  static_cast<DType>(found - kElementTypes.begin()),
                  read_shape(ort, tensor),
                  {}};
  std::vector<const char*> symbols(info.shape.size());
  ort.check(ort.GetSymbolicDimensions(tensor, symbols.data(), symbols.size()));
  for (const char* symbol : symbols) info.dim_names.emplace_back(symbol == nullptr ? "" : symbol);
  return info;
}

std::vector<TensorInfo> read_side(const Runtime& ort, const OrtSession* session,
                                  decltype(ort.SessionGetInputCount) get_count,
                                  decltype(ort.SessionGetInputName) get_name,
                                  decltype(ort.SessionGetInputTypeInfo) get_type) {
  std::size_t count = 0;
  ort.check(get_count(session, &count));
  std::vector<TensorInfo> side;
  for (std::size_t i = 0; i < count; ++i) {
    OrtTypeInfo* type = nullptr;
    ort.check(get_type(session, i, &type));
    const Owned<OrtTypeInfo> owned(type, ort.ReleaseTypeInfo);
    char* name = nullptr;
    ort.check(get_name(session, i, ort.allocator, &name));
    side.push_back(read_tensor_info(ort, ort.take(name), type));
  }
  return side;
}

std::map<std::string, std::string> read_metadata(const Runtime& ort, const OrtSession* session) {
  OrtModelMetadata* metadata = nullptr;
  ort.check(ort.SessionGetModelMetadata(session, &metadata));
  const Owned<OrtModelMetadata> owned(metadata, ort.ReleaseModelMetadata);
  char** keys = nullptr;
  std::int64_t count = 0;
  ort.check(ort.ModelMetadataGetCustomMetadataMapKeys(metadata, ort.allocator, &keys, &count));
  std::map<std::string, std::string> entries;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::string key = ort.take(keys[i]);
    char* value = nullptr;
    ort.check(
        ort.ModelMetadataLookupCustomMetadataMap(metadata, ort.allocator, key.c_str(), &value));
    entries[key] = ort.take(value);
  }
  if (keys != nullptr) ort.check(ort.AllocatorFree(ort.allocator, static_cast<void*>(keys)));
  return entries;
}

}  // namespace

backends::ModelInfo read_model_info(const Runtime& ort, const OrtSession* session) {
  return {"cpu",
          read_side(ort, session, ort.SessionGetInputCount, ort.SessionGetInputName,
                    ort.SessionGetInputTypeInfo),
          read_side(ort, session, ort.SessionGetOutputCount, ort.SessionGetOutputName,
                    ort.SessionGetOutputTypeInfo),
          read_metadata(ort, session)};
}

Shape read_shape(const Runtime& ort, const OrtTensorTypeAndShapeInfo* info) {
  std::size_t rank = 0;
  ort.check(ort.GetDimensionsCount(info, &rank));
  Shape shape(rank);
  ort.check(ort.GetDimensions(info, shape.data(), rank));
  return shape;
}

int element_type(DType dtype) { return kElementTypes.at(static_cast<std::size_t>(dtype)); }

}  // namespace edgert::ort
