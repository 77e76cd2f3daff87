#include "backends/ort/loader.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "backends/ort/engine_cache.h"
#include "backends/ort/file_outline.h"
#include "backends/ort/log_capture.h"
#include "backends/ort/model_info.h"
#include "backends/ort/placement.h"
#include "backends/ort/provider_setup.h"
#include "base/text.h"
#include "edgert/error.h"
#include "edgert/log.h"
#include "edgert/process.h"
#include "manifest/stored_options.h"

namespace edgert::ort {
namespace {

constexpr const char* kNoCpuFallback = "session.disable_cpu_ep_fallback";

struct ModelSource {
  std::filesystem::path path;  // Empty if the model is in `bytes`.
  std::string_view bytes;
  FileOutline outline;

  std::string name() const { return path.empty() ? "a model in memory" : path.string(); }
};

enum class Mode {
  kShared,  // The CPU runs what the device declines.
  kStrict,
  kSurvey,  // As kShared, to learn what the device declines. No compiled model is written.
};

struct Attempt {
  Owned<OrtSession> session;  // Null on failure.
  Failure failure{};
  bool logged_error = false;
  std::string log{};  // What ONNX Runtime's log adds to the failure's message.

  bool needs_cpu() const { return failure.message.find("CPU EP") != std::string::npos; }
  std::string log_note() const { return log.empty() ? "" : concat(" (ONNX Runtime: ", log, ")"); }
};

// A provider's own threads stay in the process that started it, and a child would wait for them.
void refuse_after_fork(const Choice& choice) {
  if (choice.is_cpu() || choice.device == "xnnpack") return;  // Their threads are each session's.
  static std::mutex mutex;
  static auto& starters = *new std::map<std::string, ForkDetector>();
  const std::lock_guard lock(mutex);
  if (!starters[choice.device].forked()) return;
  throw DeviceUnavailable(concat("the device '", choice.label(),
                                 "' was started before fork(), and "
                                 "cannot be used in the child; spawn the process instead"));
}

class Loader {
 public:
  Loader(const Runtime& ort, const ModelSource& source, const SessionOptions& options,
         Choice choice)
      : ort_(ort), source_(source), options_(options), choice_(std::move(choice)) {}

  LoadedModel load() {
    const std::string compiled_for = device_of(source_.outline.compiled_for);
    if (find_provider(compiled_for) != nullptr && compiled_for != choice_.device) {
      throw DeviceUnavailable(concat(source_.name(), " is compiled for the device '", compiled_for,
                                     "', and cannot run on '", choice_.label(), "'"));
    }
    require_provider(ort_, choice_, options_);
    refuse_after_fork(choice_);
    if (choice_.device == "tensorrt") cache_engines();
    if (is_emulated(choice_) && compiled_for.empty()) name_emulated_chip();

    // Where nothing records the placement, only strict mode shows that the CPU is unused.
    const bool tries_strict = !choice_.is_cpu() && (is_strict() || ort_.api < kPlacementApi);
    Attempt attempt = create(choice_, tries_strict ? Mode::kStrict : Mode::kShared);
    const bool needs_cpu = tries_strict && attempt.needs_cpu();
    if (needs_cpu && is_strict()) refuse_strictly(attempt);
    if (needs_cpu) attempt = create(choice_, Mode::kShared);
    if (!attempt.session) fail(attempt);

    backends::ModelInfo info = read_model_info(ort_, attempt.session.get());
    info.device = choice_.label();
    info.emulated = is_emulated(choice_);
    const auto nodes = read_placement(ort_, attempt.session.get());
    if (nodes) info.placement = count_nodes(*nodes);
    if (!choice_.is_cpu() && (nodes || needs_cpu || !tries_strict)) {
      const std::string share = cpu_share(attempt, nodes);
      // What lies outside a compiled model's binary was meant for the CPU.
      if (!share.empty() && compiled_for.empty()) info.warnings.push_back(share);
    }
    return {std::move(attempt.session), std::move(info)};
  }

 private:
  bool is_strict() const {
    const auto entry = options_.config.find(kNoCpuFallback);
    return options_.strict || (entry != options_.config.end() && entry->second == "1");
  }

  // Left to choose, the emulator computes floats in 32 bits, as no chip does, and breaks the
  // sessions that are already open.
  void name_emulated_chip() {
    auto& entries = choice_.provider_options;
    if (entries.count("soc_model") != 0) return;
    const std::string& architecture = entries.emplace("htp_arch", "73").first->second;
    if (architecture == "73") entries.emplace("soc_model", "52");
  }

  void cache_engines() {
    auto& entries = choice_.provider_options;
    if (source_.path.empty()) return;
    const std::string& enabled = entries.emplace("trt_engine_cache_enable", "1").first->second;
    if (enabled == "0" || enabled == "false" || enabled == "False") return;
    entries.emplace("trt_timing_cache_enable", "1");
    if (entries.count("trt_engine_cache_path") != 0) return;
    const std::filesystem::path folder =
        engine_folder(options_.cache_dir, source_.path, source_.outline, ort_.version, entries);
    entries.emplace("trt_engine_cache_path", folder.string());
  }

  Owned<OrtSessionOptions> make_options(const Choice& choice, Mode mode) const {
    constexpr std::array kLevels{0, 1, 2, 99};  // In the order of Optimization.
    OrtSessionOptions* made = nullptr;
    ort_.check(ort_.CreateSessionOptions(&made));
    Owned<OrtSessionOptions> owned(made, ort_.ReleaseSessionOptions);
    ort_.check(ort_.SetIntraOpNumThreads(made, options_.threads));
    ort_.check(ort_.SetInterOpNumThreads(made, options_.inter_threads));
    if (options_.inter_threads > 1)
      ort_.check(ort_.SetSessionExecutionMode(made, kParallelExecution));
    ort_.check(ort_.SetSessionGraphOptimizationLevel(
        made, kLevels.at(static_cast<std::size_t>(options_.optimization))));
    if (!choice.memory_patterns) ort_.check(ort_.DisableMemPattern(made));
    ort_.check(ort_.SetSessionLogSeverityLevel(made, choice.is_cpu() ? kLogError : kLogWarning));

    auto config = with_stored_options(options_.config, source_.outline.metadata);
    // Between the frames of a camera, spinning threads would burn a core each.
    config.emplace("session.intra_op.allow_spinning", "0");
    config.emplace("session.inter_op.allow_spinning", "0");
    config[kRecordPlacement] = "1";
    config[kNoCpuFallback] = mode == Mode::kStrict ? "1" : "0";
    if (mode == Mode::kSurvey) config.erase("ep.context_enable");
    for (const auto& [key, value] : config)
      ort_.check(ort_.AddSessionConfigEntry(made, key.c_str(), value.c_str()));
    append_provider(ort_, made, choice, options_);
    return owned;
  }

  // Where the options ask for a compiled model. Empty if they do not, or if the file is there
  // already.
  std::filesystem::path new_context_file() const {
    const auto path = options_.config.find("ep.context_file_path");
    if (path == options_.config.end()) return {};
    std::error_code ignored;
    const auto type = std::filesystem::symlink_status(path->second, ignored).type();
    return type == std::filesystem::file_type::not_found ? path->second : "";
  }

  Attempt create(const Choice& choice, Mode mode) const {
    LogCapture log;
    const Owned<OrtSessionOptions> settings = make_options(choice, mode);
    const std::filesystem::path context = new_context_file();
    OrtSession* session = nullptr;
    OrtStatus* status =
        source_.path.empty()
            ? ort_.CreateSessionFromArray(ort_.env, source_.bytes.data(), source_.bytes.size(),
                                          settings.get(), &session)
            : ort_.CreateSession(ort_.env, source_.path.c_str(), settings.get(), &session);
    Attempt attempt{{session, ort_.ReleaseSession}};
    if (status != nullptr) {
      attempt.failure = ort_.take(status);
      // The compiled model is written before strict mode has its say.
      std::error_code ignored;
      std::filesystem::remove(context, ignored);
    }
    attempt.logged_error = log.has_error();
    attempt.log = log.causes(attempt.failure.message);
    return attempt;
  }

  // What the device leaves to the CPU, or empty. Throws if that is everything.
  std::string cpu_share(const Attempt& attempt, const std::optional<PlacedNodes>& nodes) const {
    const std::string leaves =
        concat(source_.name(), ": the device '", choice_.label(), "' leaves ");
    if (!nodes) {
      if (attempt.logged_error) throw DeviceUnavailable(unavailable(choice_, attempt.log));
      return concat(leaves, "some or all of the nodes to the CPU; ONNX Runtime ", ort_.version,
                    " cannot tell which, as 1.24 and later can");
    }
    const auto is_taken = [&](const PlacedNode& node) {
      // TensorRT has CUDA behind it, and a plugin may give itself any name.
      return choice_.provider == nullptr ? node.device != "cpu" : node.device == choice_.device;
    };
    if (!nodes->empty() && std::none_of(nodes->begin(), nodes->end(), is_taken))
      refuse_idle_device(attempt, *nodes);
    const std::string share = describe_cpu_share(*nodes);
    return share.empty() ? "" : concat(leaves, share);
  }

  [[noreturn]] void refuse_idle_device(const Attempt& attempt, const PlacedNodes& nodes) const {
    if (attempt.logged_error) throw DeviceUnavailable(unavailable(choice_, attempt.log));
    std::string cause = concat("it leaves ", describe_cpu_share(nodes));
    for (const TensorInfo& input : read_model_info(ort_, attempt.session.get()).inputs) {
      if (input.is_static() || (choice_.device != "qnn" && choice_.device != "nnapi")) continue;
      cause = concat("it needs fixed shapes, but input ", in_quotes(input.name), " is ",
                     input.describe(), "; `edgert compile` and `edgert optimize` take --shape");
    }
    if (std::none_of(nodes.begin(), nodes.end(), [](const auto& n) { return n.device == "cpu"; }))
      cause = concat("'", nodes.front().device, "' would run all of it");
    throw DeviceUnavailable(concat("the device '", choice_.label(), "' takes no node of ",
                                   source_.name(), ": ", cause, attempt.log_note()));
  }

  // ONNX Runtime's refusal names no node, so a second load finds them.
  [[noreturn]] void refuse_strictly(const Attempt& refused) const {
    const Attempt survey = create(choice_, Mode::kSurvey);
    if (!survey.session) fail(survey);
    const auto nodes = read_placement(ort_, survey.session.get());
    std::string share = cpu_share(survey, nodes);
    if (share.empty())
      share = concat("the device '", choice_.label(), "' leaves part of the model to the CPU");
    throw DeviceUnavailable(
        concat(share, ", which strict mode refuses", (nodes ? survey : refused).log_note()));
  }

  bool is_models_fault(const Failure& failure) const {
    if (choice_.is_cpu() || failure.code == kInvalidProtobuf) return true;
    // A compiled model has no kernel if its provider did not start.
    if (!source_.outline.compiled_for.empty()) return failure.code != kNotImplemented;
    return create(Choice{"cpu"}, Mode::kSurvey).failure.message == failure.message;
  }

  [[noreturn]] void fail(const Attempt& attempt) const {
    const Failure& failure = attempt.failure;
    const std::string says = concat("ONNX Runtime ", ort_.version, " says: ", failure.message,
                                    attempt.log.empty() ? "" : "; ", attempt.log);
    if (!is_models_fault(failure)) {
      throw DeviceUnavailable(
          concat("the device '", choice_.label(), "' cannot load ", source_.name(), ": ", says));
    }
    throw ModelError(concat("cannot load ", source_.name(), ": ",
                            failure.code == kInvalidProtobuf
                                ? "it is not an ONNX model, or it is cut off or damaged"
                                : says));
  }

  const Runtime& ort_;
  const ModelSource& source_;
  const SessionOptions& options_;
  Choice choice_;
};

std::string implied_device(const ModelSource& source) {
  const std::string device = device_of(source.outline.compiled_for);
  return find_provider(device) == nullptr ? "cpu" : device;
}

LoadedModel load(const Runtime& ort, const ModelSource& source, const SessionOptions& options) {
  const std::string device = options.device.empty() ? implied_device(source) : options.device;
  std::string reasons;
  for (const Choice& choice : parse_choices(device, options)) {
    try {
      LoadedModel model = Loader(ort, source, options, choice).load();
      if (!reasons.empty()) {
        write_log(LogLevel::kWarning,
                  concat(source.name(), " runs on '", choice.label(), "', because ", reasons));
      }
      return model;
    } catch (const DeviceUnavailable& error) {
      reasons += concat(reasons.empty() ? "" : "; and ", error.what());
    }
  }
  throw DeviceUnavailable(reasons);
}

}  // namespace

LoadedModel load_file(const Runtime& ort, const std::filesystem::path& path,
                      const SessionOptions& options) {
  return load(ort, {path, {}, read_outline(path)}, options);
}

LoadedModel load_bytes(const Runtime& ort, const std::string& bytes,
                       const SessionOptions& options) {
  return load(ort, {{}, bytes, {}}, options);
}

}  // namespace edgert::ort
