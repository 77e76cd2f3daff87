// The colours that an H.264 or HEVC sequence parameter set states.
#pragma once

#include <optional>
#include <string_view>

namespace edgert::gstreamer {

enum class Codec { kH264, kHevc };

struct SignalType {
  bool full_range = false;
  std::optional<int> matrix;  // H.273's code.
};

// `unit` begins with its header, and may run on past its end.
bool is_sequence_parameter_set(Codec codec, std::string_view unit);

// Unset if the unit states none, or is damaged.
std::optional<SignalType> signal_type_in(Codec codec, std::string_view unit);

}  // namespace edgert::gstreamer
