#include "edgert/dms/monitor.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <sstream>

#include "dms/cascade.h"
#include "dms/speed_input.h"
#include "dms/wall_clock.h"
#include "edgert/error.h"
#include "edgert/process.h"

namespace edgert::dms {
namespace {

MonitorOptions checked(MonitorOptions options) {
  options.validate();
  if (const auto& area = options.search_area;
      area && !(area->x1 < area->x2 && area->y1 < area->y2 && area->x2 > 1 && area->y2 > 1)) {
    std::ostringstream text;
    text << "search_area is " << area->x1 << ", " << area->y1 << ", " << area->x2 << ", "
         << area->y2 << ", but x1, y1, x2, y2 in pixels are needed, the top left corner first";
    throw InvalidInput(text.str());
  }
  if (options.models.empty()) options.models = default_models_dir();
  return options;
}

// Bounded, since nobody may ever read them. Blinks go first, and then the oldest.
void prepend(const std::vector<Event>& earlier, std::vector<Event>& events) {
  constexpr std::size_t kMostCarried = 256;
  events.insert(events.begin(), earlier.begin(), earlier.end());
  while (events.size() > kMostCarried) {
    const auto blink = std::find_if(events.begin(), events.end(), [](const Event& event) {
      return event.kind == EventKind::kBlink;
    });
    events.erase(blink == events.end() ? events.begin() : blink);
  }
}

MonitorOptions on_sessions_of(const MonitorOptions& loaded, MonitorOptions options) {
  options.models = loaded.models;
  options.session = loaded.session;
  return options;
}

}  // namespace

std::filesystem::path default_models_dir() {
  if (std::string chosen = environment("EDGERT_MODELS"); !chosen.empty()) return chosen;
  return cache_folder().value_or(".cache/edgert") / "models";
}

class Monitor::Impl {
 public:
  Impl(const MonitorOptions& given, const FaceModels* loaded)
      : options(checked(given)),
        models(loaded != nullptr ? *loaded : load_face_models(options.models, options.session)),
        cascade_(std::in_place, models, options),
        events_(options),
        silence_limit_(events_.silence_limit()) {}

  State run(const Frame& frame, TaskContext& context) {
    const std::lock_guard lock(mutex_);
    const double now = frame.timestamp() ? *frame.timestamp() : monotonic_seconds();
    State state = cascade_->observe(frame, now, context);
    // One picture over and over, as in a warm-up, is no recording.
    if (!frame.timestamp() && state.signals.change != 0.0) clock_.check(now);
    speed.fill(state.signals);
    static_cast<Assessment&>(state) = events_.update(state.signals);
    silence_limit_ = events_.silence_limit();
    return state;
  }

  State run_without_frame(double timestamp) {
    const std::lock_guard lock(mutex_);
    State state;
    state.signals.timestamp = timestamp;
    speed.fill(state.signals);
    static_cast<Assessment&>(state) = events_.update_silence(state.signals);
    return state;
  }

  double silence_limit() const { return silence_limit_; }

  void reset() {
    const std::lock_guard lock(mutex_);
    cascade_.emplace(models, options);
    events_.reset();
    clock_.restart();
  }

  const MonitorOptions options;
  const FaceModels models;
  SpeedInput speed{options.speed};

 private:
  GuardedMutex mutex_;
  std::optional<Cascade> cascade_;
  EventDetector events_;
  WallClock clock_;
  std::atomic<double> silence_limit_;  // A copy, so that asking never waits for a frame's work.
};

Monitor::Monitor(const MonitorOptions& options) : impl_(std::make_unique<Impl>(options, nullptr)) {}

Monitor::Monitor(const Monitor& loaded, const MonitorOptions& options)
    : impl_(std::make_unique<Impl>(on_sessions_of(loaded.options(), options),
                                   &loaded.impl_->models)) {}

Monitor::~Monitor() = default;

const MonitorOptions& Monitor::options() const { return impl_->options; }

State Monitor::operator()(const Frame& frame) {
  TaskContext unused;
  return impl_->run(frame, unused);
}

void Monitor::set_speed_kmh(std::optional<double> speed) { impl_->speed.set(speed); }

std::optional<double> Monitor::speed_kmh() const { return impl_->speed.get(); }

void Monitor::reset() { impl_->reset(); }

std::any Monitor::process(const Frame& frame, TaskContext& context) {
  return impl_->run(frame, context);
}

std::optional<double> Monitor::silence_limit() const { return impl_->silence_limit(); }

std::any Monitor::process_silence(double timestamp) { return impl_->run_without_frame(timestamp); }

void Monitor::carry_over(const std::any& dropped, std::any& next) const {
  const auto* from = std::any_cast<State>(&dropped);
  auto* to = std::any_cast<State>(&next);
  if (from == nullptr || to == nullptr) return;
  prepend(from->events, to->events);
  prepend(from->ended, to->ended);
}

}  // namespace edgert::dms
