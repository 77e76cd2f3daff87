// Reads names, types, shapes and metadata out of an ONNX Runtime session.
#pragma once

#include "backends/backend.h"
#include "backends/ort/runtime.h"

namespace edgert::ort {

// Throws ModelError for an input or output that is not a tensor of numbers.
backends::ModelInfo read_model_info(const Runtime& ort, const OrtSession* session);

Shape read_shape(const Runtime& ort, const OrtTensorTypeAndShapeInfo* info);

// ONNX's number for a type.
int element_type(DType dtype);

}  // namespace edgert::ort
