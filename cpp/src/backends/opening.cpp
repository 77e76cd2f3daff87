#include "backends/opening.h"

#include "backends/registry.h"
#include "backends/tail.h"
#include "base/counts.h"
#include "base/text.h"
#include "edgert/error.h"
#include "edgert/log.h"

namespace edgert {

EDGERT_ENUM_NAMES(Optimization, "optimization", "off", "basic", "extended", "all")
EDGERT_ENUM_NAMES(Engine, "engine", "auto", "edgert", "onnxruntime")

namespace backends {
namespace {

namespace fs = std::filesystem;

// Null unless `device` runs only what its vendor's compiler has made.
const Backend* compiled_backend_of(std::string_view device) {
  for (const auto& backend : registered()) {
    if (backend->info.compiled && backend->info.name == device.substr(0, device.find(':')))
      return backend.get();
  }
  return nullptr;
}

void check_options(const BackendInfo& backend, const SessionOptions& options) {
  constexpr double kShortest = 0.001;
  constexpr double kLongest = 86400;
  checked_count("session: threads", options.threads, kMostThreads);
  checked_count("session: inter_threads", options.inter_threads, kMostThreads);
  if (!(options.timeout >= kShortest && options.timeout <= kLongest)) {
    throw InvalidInput(concat("session: timeout is ", options.timeout, ", but it must be ",
                              kShortest, " to ", kLongest, " seconds"));
  }
  if (options.model_id && !backend.holds_several_models) {
    throw InvalidInput(concat("session: model_id picks a model within a ",
                              those_that(&BackendInfo::holds_several_models, &BackendInfo::suffix),
                              " file, and this is none"));
  }
  if (!backend.takes_provider_options &&
      !(options.config.empty() && options.provider_options.empty()))
    throw InvalidInput("session: config and provider_options are for ONNX models only");
  if (backend.compiled && options.engine != Engine::kAuto)
    throw InvalidInput("session: engine is for ONNX models only");
}

std::unique_ptr<DeviceSession> open_compiled(const Backend& backend, const fs::path& path,
                                             SessionOptions options) {
  const std::string wanted =
      options.device.empty() ? std::string(backend.info.name) : options.device;
  std::vector<std::string> reasons;
  for (const std::string_view name : split(wanted, ',')) {
    options.device = trimmed(name);
    try {
      if (compiled_backend_of(options.device) == &backend) return backend.open(path, options);
      reasons.push_back(concat(path.string(), " runs only on the device '", backend.info.name,
                               "', and not on ", in_quotes(options.device)));
    } catch (const DeviceUnavailable& error) {
      reasons.emplace_back(error.what());
    }
  }
  throw DeviceUnavailable(join(reasons, "; ", [](const auto& reason) { return reason; }));
}

std::string needs_compiling(const Backend& backend, const fs::path& path,
                            const SessionOptions& options) {
  const BackendInfo& info = backend.info;
  const DeviceInfo first = backend.probe(options).at(0);
  const std::string advice =
      concat("; make one with `edgert compile --target ", info.example_target, "`");
  return concat("the device '", info.name, "' runs ", info.suffix, " files, but ", path.string(),
                " is ONNX", info.example_target.empty() ? "" : advice,
                first.available ? "" : concat(". Also, ", first.detail));
}

std::unique_ptr<DeviceSession> open_onnx(const Backend& backend, const fs::path& path,
                                         SessionOptions options, EngineReason& engine_reason) {
  std::vector<std::string_view> others;
  std::string reason;
  for (const std::string_view name : split(options.device, ',')) {
    const Backend* compiled = compiled_backend_of(trimmed(name));
    if (compiled == nullptr) others.push_back(name);
    if (compiled != nullptr && reason.empty()) reason = needs_compiling(*compiled, path, options);
  }
  if (others.empty()) throw DeviceUnavailable(reason);
  if (!reason.empty()) write_log(LogLevel::kInfo, reason);
  options.device = join(others, ",", [](std::string_view name) { return name; });
  return open_on_chosen_engine(backend, path, options, engine_reason);
}

}  // namespace

std::optional<std::uint32_t> device_number(std::string_view device) {
  const std::size_t colon = device.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  if (const auto number = parse_integer<std::uint32_t>(device.substr(colon + 1))) return number;
  throw InvalidInput(concat("the device ", in_quotes(device), " needs a number after its colon"));
}

std::unique_ptr<DeviceSession> open_session(const Backend& backend, const fs::path& path,
                                            const SessionOptions& options,
                                            EngineReason& engine_reason) {
  check_options(backend.info, options);
  return backend.info.compiled ? with_tail(open_compiled(backend, path, options), path, options)
                               : open_onnx(backend, path, options, engine_reason);
}

}  // namespace backends
}  // namespace edgert
