// Between edgert's own engine and ONNX Runtime. Under Engine::kAuto, no model may get slower or
// stop working.
#include <system_error>
#include <utility>

#include "backends/engine/engine.h"
#include "backends/engine_choice.h"
#include "base/text.h"
#include "edgert/error.h"
#include "edgert/isa.h"
#include "edgert/log.h"
#include "edgert/process.h"
#include "manifest/stored_options.h"

namespace edgert::backends {
namespace {

// As a clause. Empty if there is none.
std::string option_for_onnx_runtime(const SessionOptions& options) {
  const auto needs = [](const auto&... words) { return concat(words..., " needs ONNX Runtime"); };
  const std::string_view device = trimmed(options.device);
  if (!device.empty() && device != "cpu") return needs("device=", device);
  if (options.threads != 1) return needs("threads=", options.threads);
  if (options.inter_threads != 1) return needs("inter_threads=", options.inter_threads);
  if (options.optimization != Optimization::kAll)
    return needs("optimization=", name_of(options.optimization));
  if (!options.config.empty()) return needs("config ", in_quotes(options.config.begin()->first));
  if (!options.provider_options.empty())
    return needs("the provider option ", in_quotes(options.provider_options.begin()->first));
  return "";
}

// Tells a file from one that has since taken its place.
auto file_stamp(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::pair(std::filesystem::file_size(path, ignored),
                   std::filesystem::last_write_time(path, ignored));
}

class Chooser {
 public:
  Chooser(const Backend& onnx_runtime, const std::filesystem::path& path,
          const SessionOptions& options, EngineReason& reason)
      : onnx_runtime_(onnx_runtime), path_(path), options_(options), reason_(reason) {}

  std::unique_ptr<DeviceSession> own() const {
    if (const std::string option = option_for_onnx_runtime(options_); !option.empty())
      throw InvalidInput(concat("session: ", option, ", but the engine is 'edgert'"));
    engine::Opened opened = engine::open(path_, engine::Take::kAllItSupports);
    if (!opened.session) {
      throw ModelError(concat("edgert's own engine cannot run ", path_.string(), ": ",
                              opened.refusal, "; engine=auto leaves that to ONNX Runtime"));
    }
    return with_checked_metadata(std::move(opened.session));
  }

  std::unique_ptr<DeviceSession> fastest() const {
    if (const std::string option = option_for_onnx_runtime(options_); !option.empty()) {
      reason_.set(option);
      return onnx_runtime_.open(path_, options_);
    }
    engine::Opened opened = where_it_wins();
    if (opened.session) return std::move(opened.session);
    try {
      std::unique_ptr<DeviceSession> session = onnx_runtime_.open(path_, options_);
      reason_.set(opened.refusal);
      return session;
    } catch (const DeviceUnavailable& error) {
      // A library that was named and does not load is a mistake to report.
      if (!options_.ort_library.empty() || !environment("EDGERT_ORT_LIBRARY").empty()) throw;
      opened = engine::open(path_, engine::Take::kAllItSupports);
      if (opened.session) return with_checked_metadata(std::move(opened.session));
      throw DeviceUnavailable(
          concat(error.what(), ". edgert's own engine cannot run this model: ", opened.refusal));
    }
  }

 private:
  // A file that stores a forbidden option is refused whichever engine runs it.
  static std::unique_ptr<DeviceSession> with_checked_metadata(
      std::unique_ptr<DeviceSession> session) {
    with_stored_options({}, session->info().metadata);
    return session;
  }

  engine::Opened where_it_wins() const {
    if (active_isa() == Isa::kNeon) return {nullptr, "edgert's own engine is untimed on Arm"};
    engine::Opened opened = engine::open(path_, engine::Take::kWhereItWins, fallback());
    if (!opened.session) return opened;
    const auto stored = with_stored_options({}, opened.session->info().metadata);
    if (stored.empty()) return opened;
    return {nullptr, concat("the model stores the option ", in_quotes(stored.begin()->first))};
  }

  // By the time of that run, the process may have changed its folder, or the file.
  engine::Fallback fallback() const {
    return [backend = &onnx_runtime_, reason = &reason_, options = options_,
            path = std::filesystem::absolute(path_),
            stamp = file_stamp(path_)](const std::string& refusal) {
      const std::string what =
          concat(path.string(), " needs ONNX Runtime for this input shape (", refusal, ")");
      if (file_stamp(path) != stamp)
        throw ModelError(concat(what, ", but the file has changed or gone; open it again"));
      write_log(LogLevel::kInfo, what);
      std::unique_ptr<DeviceSession> session = backend->open(path, options);
      reason->set(refusal);
      return session;
    };
  }

  const Backend& onnx_runtime_;
  const std::filesystem::path& path_;
  const SessionOptions& options_;
  EngineReason& reason_;
};

}  // namespace

std::unique_ptr<DeviceSession> open_on_chosen_engine(const Backend& onnx_runtime,
                                                     const std::filesystem::path& path,
                                                     const SessionOptions& options,
                                                     EngineReason& reason) {
  if (options.engine == Engine::kOnnxRuntime) return onnx_runtime.open(path, options);
  const Chooser chooser(onnx_runtime, path, options, reason);
  return options.engine == Engine::kEdgert ? chooser.own() : chooser.fastest();
}

}  // namespace edgert::backends
