// Which backend opens which model.
#include <array>

#include "backends/backend.h"
#include "backends/model_file.h"
#include "base/counts.h"
#include "base/text.h"
#include "edgert/error.h"
#include "edgert/log.h"

namespace edgert::backends {
namespace {

namespace fs = std::filesystem;

// A kind of device that runs only what its vendor's compiler has made.
struct Npu {
  std::string_view device;
  ModelFormat format;
  std::string_view extension;
  std::string_view example_target;
  const Backend& (*backend)();
};

constexpr std::array<Npu, 2> kNpus{{
    {"ascend", ModelFormat::kOm, ".om", "ascend310p3", ascend_backend},
    {"kneron", ModelFormat::kNef, ".nef", "kl630", kneron_backend},
}};

const Npu* npu_named(std::string_view device) {
  for (const Npu& npu : kNpus) {
    if (npu.device == device.substr(0, device.find(':'))) return &npu;
  }
  return nullptr;
}

void check_options(ModelFormat format, const SessionOptions& options) {
  constexpr double kShortest = 0.001;
  constexpr double kLongest = 86400;
  checked_count("session: threads", options.threads, kMostThreads);
  checked_count("session: inter_threads", options.inter_threads, kMostThreads);
  if (!(options.timeout >= kShortest && options.timeout <= kLongest)) {
    throw InvalidInput(concat("session: timeout is ", options.timeout, ", but it must be ",
                              kShortest, " to ", kLongest, " seconds"));
  }
  if (options.model_id && format != ModelFormat::kNef)
    throw InvalidInput("session: model_id picks a model within a .nef file, and this is none");
  if (format != ModelFormat::kOnnx && !(options.config.empty() && options.provider_options.empty()))
    throw InvalidInput("session: config and provider_options are for ONNX models only");
}

std::unique_ptr<DeviceSession> open_compiled(const Npu& npu, const fs::path& path,
                                             SessionOptions options) {
  const std::string wanted = options.device.empty() ? std::string(npu.device) : options.device;
  std::vector<std::string> reasons;
  for (const std::string_view name : split(wanted, ',')) {
    options.device = trimmed(name);
    try {
      if (npu_named(options.device) == &npu) return npu.backend().open(path, options);
      reasons.push_back(concat(path.string(), " runs only on the device '", npu.device,
                               "', and not on ", in_quotes(options.device)));
    } catch (const DeviceUnavailable& error) {
      reasons.emplace_back(error.what());
    }
  }
  throw DeviceUnavailable(join(reasons, "; ", [](const auto& reason) { return reason; }));
}

std::string needs_compiling(const Npu& npu, const fs::path& path, const SessionOptions& options) {
  const DeviceInfo first = npu.backend().probe(options).at(0);
  return concat("the device '", npu.device, "' runs ", npu.extension, " files, but ", path.string(),
                " is ONNX; make one with `edgert compile --target ", npu.example_target, "`",
                first.available ? "" : concat(". Also, ", first.detail));
}

std::unique_ptr<DeviceSession> open_onnx(const fs::path& path, SessionOptions options) {
  std::vector<std::string_view> others;
  std::string reason;
  for (const std::string_view name : split(options.device, ',')) {
    const Npu* npu = npu_named(trimmed(name));
    if (npu == nullptr) others.push_back(name);
    if (npu != nullptr && reason.empty()) reason = needs_compiling(*npu, path, options);
  }
  if (others.empty()) throw DeviceUnavailable(reason);
  if (!reason.empty()) write_log(LogLevel::kInfo, reason);
  options.device = join(others, ",", [](std::string_view name) { return name; });
  return ort_backend().open(path, options);
}

}  // namespace

std::optional<std::uint32_t> device_number(std::string_view device) {
  const std::size_t colon = device.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  if (const auto number = parse_integer<std::uint32_t>(device.substr(colon + 1))) return number;
  throw InvalidInput(concat("the device ", in_quotes(device), " needs a number after its colon"));
}

std::unique_ptr<DeviceSession> open_session(const fs::path& path, const SessionOptions& options) {
  const ModelFormat format = model_format(path);
  check_options(format, options);
  for (const Npu& npu : kNpus) {
    if (npu.format == format) return open_compiled(npu, path, options);
  }
  return open_onnx(path, options);
}

}  // namespace edgert::backends

std::vector<edgert::DeviceInfo> edgert::devices(const SessionOptions& options) {
  std::vector<DeviceInfo> found = backends::ort_backend().probe(options);
  for (const backends::Npu& npu : backends::kNpus) {
    for (DeviceInfo& each : npu.backend().probe(options)) found.push_back(std::move(each));
  }
  return found;
}
