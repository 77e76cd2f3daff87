#include "backends/ort/provider_setup.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert::ort {
namespace {

using Entries = std::map<std::string, std::string>;

// Entries as the C API takes them. It borrows from `entries`.
struct Columns {
  explicit Columns(const Entries& entries) {
    for (const auto& [key, value] : entries) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
  }
  std::vector<const char*> keys;
  std::vector<const char*> values;
};

class Appender {
 public:
  Appender(const Runtime& ort, OrtSessionOptions* target, const Choice& choice)
      : ort_(ort), target_(target), choice_(choice) {}

  void plugin(const std::vector<const OrtEpDevice*>& offered, const Entries& entries) const {
    const OrtEpDevice* device = pick(offered, entries);
    const Columns columns(entries);
    check(ort_.SessionOptionsAppendExecutionProvider_V2(
        target_, ort_.env, &device, 1, columns.keys.data(), columns.values.data(), entries.size()));
  }

  void built_in(const Entries& entries) const {
    if (choice_.device == "cuda") {
      cuda(entries);
    } else if (choice_.device == "tensorrt") {
      with_struct(ort_.CreateTensorRTProviderOptions, ort_.UpdateTensorRTProviderOptions,
                  ort_.SessionOptionsAppendExecutionProvider_TensorRT_V2,
                  ort_.ReleaseTensorRTProviderOptions, entries);
      // What TensorRT declines then stays on the same GPU.
      const auto gpu = entries.find("device_id");
      cuda(gpu == entries.end() ? Entries() : Entries{*gpu});
    } else if (choice_.device == "cann") {
      with_struct(ort_.CreateCANNProviderOptions, ort_.UpdateCANNProviderOptions,
                  ort_.SessionOptionsAppendExecutionProvider_CANN, ort_.ReleaseCANNProviderOptions,
                  entries);
    } else if (choice_.device == "nnapi") {
      nnapi(entries);
    } else {
      const Columns columns(entries);
      check(ort_.SessionOptionsAppendExecutionProvider(
          target_, std::string(choice_.provider->short_name).c_str(), columns.keys.data(),
          columns.values.data(), entries.size()));
    }
  }

 private:
  void check(OrtStatus* status) const {
    if (status == nullptr) return;
    const std::string message = ort_.take(status).message;
    // The code is the same as for a missing library.
    if (message.find(" provider option") != std::string::npos)
      throw InvalidInput(concat("session: the device '", choice_.label(), "' says: ", message));
    throw DeviceUnavailable(unavailable(choice_, message));
  }

  template <typename Struct, typename Update, typename Append>
  void with_struct(OrtStatus* (*create)(Struct**), Update update, Append append,
                   void (*release)(Struct*), const Entries& entries) const {
    Struct* made = nullptr;
    check(create(&made));
    const Owned<Struct> owned(made, release);
    const Columns columns(entries);
    check(update(made, columns.keys.data(), columns.values.data(), entries.size()));
    check(append(target_, made));
  }

  void cuda(const Entries& entries) const {
    with_struct(ort_.CreateCUDAProviderOptions, ort_.UpdateCUDAProviderOptions,
                ort_.SessionOptionsAppendExecutionProvider_CUDA_V2, ort_.ReleaseCUDAProviderOptions,
                entries);
  }

  void nnapi(const Entries& entries) const {
    // In the order of their bits.
    constexpr std::array<std::string_view, 4> kFlags{"use_fp16", "use_nchw", "cpu_disabled",
                                                     "cpu_only"};
    std::uint32_t flags = 0;
    for (const auto& [key, value] : entries) {
      const auto* flag = std::find(kFlags.begin(), kFlags.end(), key);
      if (flag == kFlags.end() || (value != "0" && value != "1")) {
        throw InvalidInput(concat("session: the provider options of 'nnapi' are ",
                                  join(kFlags, ", ", [](std::string_view name) { return name; }),
                                  ", each 0 or 1, but ", in_quotes(key), " is ", in_quotes(value)));
      }
      if (value == "1") flags |= 1U << (flag - kFlags.begin());
    }
    OrtStatus* (*append)(OrtSessionOptions*, std::uint32_t) = nullptr;
    ort_.library.find("OrtSessionOptionsAppendExecutionProvider_Nnapi", append);
    if (append == nullptr) throw DeviceUnavailable(unavailable(choice_, "it is not exported"));
    check(append(target_, flags));
  }

  // By number, or by `device_type`, or else an NPU before a GPU before a CPU.
  const OrtEpDevice* pick(const std::vector<const OrtEpDevice*>& offered,
                          const Entries& entries) const {
    constexpr std::array<std::string_view, 3> kKinds{"CPU", "GPU", "NPU"};  // OrtHardwareDeviceType
    const auto wanted = entries.find("device_type");
    std::uint32_t seen = 0;
    for (const int kind : {2, 1, 0}) {
      if (wanted != entries.end() && !starts_with(wanted->second, kKinds.at(kind))) continue;
      for (const OrtEpDevice* device : offered) {
        if (ort_.HardwareDevice_Type(ort_.EpDevice_Device(device)) != kind) continue;
        if (seen++ == choice_.number.value_or(0)) return device;
      }
    }
    throw DeviceUnavailable(
        unavailable(choice_, concat("its plugin finds ", seen, " of that kind")));
  }

  const Runtime& ort_;
  OrtSessionOptions* target_;
  const Choice& choice_;
};

void complete_for_qnn(Entries& entries, bool is_plugin) {
  for (const char* key : {"soc_model", "htp_arch"}) {
    const auto found = entries.find(key);
    if (found == entries.end() || parse_integer<std::uint32_t>(found->second)) continue;
    throw InvalidInput(concat("session: the provider option ", key, " is ",
                              in_quotes(found->second),
                              ", which QNN would read as 0; give Qualcomm's number for it"));
  }
  if (entries.count("backend_path") + entries.count("backend_type") == 0) {
    // The plugin looks beside itself. Old builds know only backend_path.
    entries.emplace(is_plugin ? "backend_type" : "backend_path",
                    is_plugin ? "htp" : "libQnnHtp.so");
  }
  // Otherwise the nodes that quantize the inputs and restore the outputs go to the CPU.
  entries.emplace("offload_graph_io_quantization", "0");
}

Entries with_defaults(const Choice& choice, const SessionOptions& options, bool is_plugin) {
  Entries entries = choice.provider_options;
  if (choice.number && !is_plugin) {
    const std::string number = std::to_string(*choice.number);
    if (entries.emplace("device_id", number).first->second != number) {
      throw InvalidInput(concat("session: the provider option device_id contradicts the device '",
                                choice.label(), "'"));
    }
  }
  if (choice.device == "qnn") complete_for_qnn(entries, is_plugin);
  if (choice.device == "xnnpack")
    entries.emplace("intra_op_num_threads", std::to_string(options.threads));
  // NNAPI has a slow fallback of its own, which no placement would show.
  if (choice.device == "nnapi" && entries.count("cpu_only") == 0)
    entries.emplace("cpu_disabled", "1");
  return entries;
}

bool is_built_in(const Runtime& ort, const Choice& choice) {
  return choice.provider != nullptr && ort.built_in.count(std::string(choice.provider->name)) != 0;
}

std::vector<const OrtEpDevice*> plugin_devices(const Runtime& ort, const Choice& choice,
                                               const SessionOptions& options) {
  // QNN takes the name that it is registered under as its own.
  const std::string name(choice.provider == nullptr ? choice.device : choice.provider->name);
  const std::filesystem::path& library = options.plugins.at(choice.device);
  std::vector<const OrtEpDevice*> offered;
  try {
    offered = ort.load_plugin(name, library);
  } catch (const Error& error) {
    throw DeviceUnavailable(unavailable(choice, error.what()));
  }
  if (!offered.empty()) return offered;
  throw DeviceUnavailable(
      unavailable(choice, concat("the plugin ", library.string(), " finds no hardware for it")));
}

}  // namespace

bool uses_plugin(const Runtime& ort, const Choice& choice, const SessionOptions& options) {
  return !choice.is_cpu() && options.plugins.count(choice.device) != 0 &&
         (ort.api >= kPluginApi || !is_built_in(ort, choice));
}

void require_provider(const Runtime& ort, const Choice& choice, const SessionOptions& options) {
  if (uses_plugin(ort, choice, options)) {
    plugin_devices(ort, choice, options);
  } else if (!is_built_in(ort, choice)) {
    throw DeviceUnavailable(unavailable(
        choice, concat("this build of ONNX Runtime ", ort.version, " has no provider for it")));
  }
}

void append_provider(const Runtime& ort, OrtSessionOptions* target, const Choice& choice,
                     const SessionOptions& options) {
  if (choice.is_cpu()) return;
  const Appender appender(ort, target, choice);
  if (uses_plugin(ort, choice, options)) {
    appender.plugin(plugin_devices(ort, choice, options),
                    with_defaults(choice, options, /*is_plugin=*/true));
  } else {
    appender.built_in(with_defaults(choice, options, /*is_plugin=*/false));
  }
}

std::string unavailable(const Choice& choice, std::string_view cause) {
  const std::string_view remedy = choice.provider == nullptr ? "" : choice.provider->remedy;
  return concat("the device '", choice.label(),
                "' is not available: ", cause.substr(0, cause.find_last_not_of('.') + 1),
                remedy.empty() ? "" : ". ", remedy);
}

}  // namespace edgert::ort
