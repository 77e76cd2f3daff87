#include "edgert/dms/monitor.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <mutex>
#include <sstream>

#include "dms/cascade.h"
#include "edgert/error.h"

namespace edgert::dms {
namespace {

std::filesystem::path from_environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

MonitorOptions checked(const MonitorOptions& options) {
  std::ostringstream fault;
  if (!(0 <= options.closed_level && options.closed_level < options.open_level &&
        options.open_level <= 1)) {
    fault << "closed_level is " << options.closed_level << " and open_level " << options.open_level;
  } else if (!(0 < options.close_below && options.close_below < options.open_above &&
               options.open_above < 1)) {
    fault << "close_below is " << options.close_below << " and open_above " << options.open_above;
  } else {
    return options;
  }
  throw InvalidInput("monitor: " + fault.str() +
                     ", but both must lie between 0 and 1, the first below the second");
}

}  // namespace

std::filesystem::path default_models_dir() {
  if (auto chosen = from_environment("EDGERT_MODELS"); !chosen.empty()) return chosen;
  std::filesystem::path cache = from_environment("XDG_CACHE_HOME");
  if (cache.empty()) cache = from_environment("HOME") / ".cache";
  return cache / "edgert" / "models";
}

class Monitor::Impl {
 public:
  explicit Impl(const MonitorOptions& options)
      : options_(checked(options)),
        cascade_(options.models.empty() ? default_models_dir() : options.models, options.session) {}

  State run(const Frame& frame, TaskContext& context) {
    const std::lock_guard lock(mutex_);
    State state = cascade_.observe(frame, context);
    state.openness = openness(state);
    eyes_ = state.eyes = judge(state.openness);
    return state;
  }

  void reset() {
    const std::lock_guard lock(mutex_);
    cascade_.reset();
    eyes_ = Eyes::kUnknown;
  }

 private:
  std::optional<double> openness(const State& state) const {
    if (!state.left_eye || !state.right_eye) return std::nullopt;
    const double ratio = (state.left_eye->aspect_ratio + state.right_eye->aspect_ratio) / 2;
    if (!std::isfinite(ratio)) return std::nullopt;
    return std::clamp(
        (ratio - options_.closed_level) / (options_.open_level - options_.closed_level), 0.0, 1.0);
  }

  Eyes judge(std::optional<double> openness) const {
    if (!openness) return Eyes::kUnknown;
    const double cut = eyes_ == Eyes::kClosed ? options_.open_above : options_.close_below;
    return *openness < cut ? Eyes::kClosed : Eyes::kOpen;
  }

  const MonitorOptions options_;
  std::mutex mutex_;
  Cascade cascade_;
  Eyes eyes_ = Eyes::kUnknown;
};

Monitor::Monitor(const MonitorOptions& options) : impl_(std::make_unique<Impl>(options)) {}
Monitor::~Monitor() = default;

State Monitor::operator()(const Frame& frame) {
  TaskContext unused;
  return impl_->run(frame, unused);
}

void Monitor::reset() { impl_->reset(); }

std::any Monitor::process(const Frame& frame, TaskContext& context) {
  return impl_->run(frame, context);
}

}  // namespace edgert::dms
