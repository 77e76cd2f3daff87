// The devices that ONNX Runtime serves, and what a `device` option asks of them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/session_options.h"

namespace edgert::ort {

struct Provider {
  std::string_view device;      // Our name.
  std::string_view short_name;  // ONNX Runtime's, which its old releases need.
  std::string_view name;        // ONNX Runtime's in full. These are case-sensitive.
  bool numbered;                // Takes ":N".
  std::string_view remedy;      // What to install.
};

// One device of a list.
struct Choice {
  std::string device;  // Without its number.
  std::optional<std::uint32_t> number{};
  const Provider* provider = nullptr;  // Null for a device that only its plugin knows.
  bool memory_patterns = true;
  std::map<std::string, std::string> provider_options{};

  bool is_cpu() const { return device == "cpu"; }
  std::string label() const;  // "cuda:1"
};

// Qualcomm's backend for x86 is an emulator of the Hexagon.
bool is_emulated(const Choice& choice);

// Null if there is none.
const Provider* find_provider(std::string_view device);

// The device of a provider that has either of ONNX Runtime's names, or else that name itself.
std::string device_of(std::string_view provider_name);

// In order of preference, with platforms spelt out. `device` stands in for `options.device`.
// Throws DeviceUnavailable for an unknown name, and InvalidInput for a bad number or option.
std::vector<Choice> parse_choices(std::string_view device, const SessionOptions& options);

// Each known device, and then those that `options` has a plugin for.
std::vector<std::string> all_devices(const SessionOptions& options);

}  // namespace edgert::ort
