#include "backends/ort/providers.h"

#include <algorithm>
#include <array>

#include "backends/backend.h"
#include "base/text.h"
#include "edgert/error.h"

namespace edgert::ort {
namespace {

constexpr std::array<Provider, 10> kProviders{{
    {"cpu", "CPU", "CPUExecutionProvider", /*numbered=*/false, ""},
    {"cuda", "CUDA", "CUDAExecutionProvider", /*numbered=*/true,
     "It needs onnxruntime-gpu (edgert's `gpu` extra) in place of onnxruntime, with NVIDIA's "
     "driver, CUDA and cuDNN"},
    {"tensorrt", "Tensorrt", "TensorrtExecutionProvider", /*numbered=*/true,
     "It needs onnxruntime-gpu (edgert's `gpu` extra) in place of onnxruntime, with NVIDIA's "
     "driver, CUDA, cuDNN and TensorRT"},
    {"qnn", "QNN", "QNNExecutionProvider", /*numbered=*/false,
     "It needs onnxruntime-qnn (edgert's `qnn` extra), or its provider library as a plugin, with "
     "ONNX Runtime 1.24.2 or later"},
    {"coreml", "CoreML", "CoreMLExecutionProvider", /*numbered=*/false,
     "It needs ONNX Runtime's build for macOS or iOS"},
    {"nnapi", "Nnapi", "NnapiExecutionProvider", /*numbered=*/false,
     "It needs ONNX Runtime's build for Android"},
    {"directml", "DML", "DmlExecutionProvider", /*numbered=*/false,
     "It needs onnxruntime-directml, on Windows"},
    {"xnnpack", "XNNPACK", "XnnpackExecutionProvider", /*numbered=*/false,
     "It needs ONNX Runtime built with --use_xnnpack"},
    {"openvino", "OpenVINO", "OpenVINOExecutionProvider", /*numbered=*/false,
     "It needs onnxruntime-openvino in place of onnxruntime or, on Intel hardware, the plugin "
     "onnxruntime-ep-openvino"},
    {"cann", "CANN", "CANNExecutionProvider", /*numbered=*/true,
     "It needs onnxruntime-cann in place of onnxruntime, with Huawei's CANN"},
}};

struct Platform {
  std::string_view name;
  std::string_view devices;
  bool memory_patterns;  // They reserve one large block, which these devices make no use of.
};

constexpr std::array<Platform, 4> kPlatforms{{
    {"nvidia_jetson", "tensorrt,cuda", /*memory_patterns=*/true},
    {"qualcomm", "qnn", /*memory_patterns=*/false},
    {"apple", "coreml", /*memory_patterns=*/true},
    {"android", "nnapi", /*memory_patterns=*/false},
}};

Choice parse_choice(std::string_view text, const SessionOptions& options) {
  const std::size_t colon = text.find(':');
  Choice choice{std::string(text.substr(0, colon))};
  choice.provider = find_provider(choice.device);
  if (choice.provider == nullptr && options.plugins.count(choice.device) == 0) {
    throw DeviceUnavailable(concat(
        "there is no device ", in_quotes(text), "; ONNX models run on ",
        join(all_devices(options), ", ", [](const std::string& device) { return device; }), ", or ",
        join(kPlatforms, ", ", [](const Platform& platform) { return platform.name; })));
  }
  if (colon == std::string_view::npos) return choice;
  if (choice.provider != nullptr && !choice.provider->numbered)
    throw InvalidInput(concat("the device '", choice.device, "' takes no number"));
  choice.number = backends::device_number(text);
  return choice;
}

// "cuda.use_tf32" is for that device. Any other key is for the first in the list.
void share_out(const std::map<std::string, std::string>& options, std::vector<Choice>& choices) {
  for (const auto& [key, value] : options) {
    bool addressed = false;
    for (Choice& choice : choices) {
      if (!starts_with(key, choice.device + ".")) continue;
      choice.provider_options[key.substr(choice.device.size() + 1)] = value;
      addressed = true;
    }
    if (addressed) continue;
    if (const std::size_t dot = key.find('.');
        dot != std::string::npos && find_provider(key.substr(0, dot)) != nullptr) {
      throw InvalidInput(concat("session: the provider option ", in_quotes(key),
                                " is for a device that was not asked for"));
    }
    choices.front().provider_options.emplace(key, value);
  }
  for (const Choice& choice : choices) {
    if (!choice.is_cpu() || choice.provider_options.empty()) continue;
    throw InvalidInput(concat("session: the device 'cpu' has no provider options, but ",
                              in_quotes(choice.provider_options.begin()->first),
                              " was given; name the device that it is for"));
  }
}

}  // namespace

std::string Choice::label() const { return number ? concat(device, ":", *number) : device; }

bool is_emulated([[maybe_unused]] const Choice& choice) {
#ifdef __x86_64__
  return choice.device == "qnn";
#else
  return false;
#endif
}

const Provider* find_provider(std::string_view device) {
  for (const Provider& provider : kProviders) {
    if (provider.device == device) return &provider;
  }
  return nullptr;
}

std::string device_of(std::string_view provider_name) {
  for (const Provider& provider : kProviders) {
    // OpenVINO's plugin adds a suffix for the kind of device.
    if (provider_name == provider.short_name || starts_with(provider_name, provider.name))
      return std::string(provider.device);
  }
  return std::string(provider_name);
}

std::vector<Choice> parse_choices(std::string_view device, const SessionOptions& options) {
  std::vector<Choice> choices;
  for (const std::string_view word : split(device, ',')) {
    Platform platform{"", trimmed(word), /*memory_patterns=*/true};
    for (const Platform& known : kPlatforms) {
      if (known.name == trimmed(word)) platform = known;
    }
    for (const std::string_view name : split(platform.devices, ','))
      choices.emplace_back(parse_choice(name, options)).memory_patterns = platform.memory_patterns;
  }
  share_out(options.provider_options, choices);
  return choices;
}

std::vector<std::string> all_devices(const SessionOptions& options) {
  std::vector<std::string> devices;
  devices.reserve(kProviders.size() + options.plugins.size());
  for (const Provider& provider : kProviders) devices.emplace_back(provider.device);
  for (const auto& [device, library] : options.plugins) {
    if (find_provider(device) == nullptr) devices.push_back(device);
  }
  return devices;
}

}  // namespace edgert::ort
