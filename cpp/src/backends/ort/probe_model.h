// The model with which a device is tried. A provider that loads may still have no hardware.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace edgert::ort {

inline constexpr std::array<std::int64_t, 4> kProbeShape{1, 1, 4, 4};
inline constexpr float kProbeGain = 2;

// An ONNX file of one convolution, which multiplies its input by kProbeGain. The quantized form is
// for NPUs that have no floating point; it is exact for whole numbers up to 127.
std::string probe_model(bool quantized);

}  // namespace edgert::ort
