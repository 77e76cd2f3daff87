#include <cmath>
#include <limits>

#include "c_calls.h"

struct edgert_monitor {
  edgert::dms::Monitor monitor;
};

namespace edgert::c {
namespace {

constexpr double kNotKnown = std::numeric_limits<double>::quiet_NaN();

// The C structure, and the lists that it points to.
class OwnedState : public edgert_state {
 public:
  explicit OwnedState(const dms::State& state) : edgert_state{} {
    alert = state.alert;
    face = state.face ? 1 : 0;
    const Box around = state.box.value_or(Box{kNotKnown, kNotKnown, kNotKnown, kNotKnown});
    box = {around.x1, around.y1, around.x2, around.y2};
    eyes = c_name_of(state.eyes);
    openness = state.openness.value_or(kNotKnown);
    perclos = state.perclos.value_or(kNotKnown);
    yaw = state.yaw.value_or(kNotKnown);
    pitch = state.pitch.value_or(kNotKnown);
    roll = state.roll.value_or(kNotKnown);
    events = describe(state.events, raised_);
    ended = describe(state.ended, ended_);
    active = describe(state.active, active_);
  }

 private:
  static edgert_events describe(const std::vector<dms::Event>& list,
                                std::vector<edgert_event>& kept) {
    for (const dms::Event& each : list) {
      kept.push_back({c_name_of(each.kind), each.cause ? c_name_of(*each.cause) : "", each.start,
                      each.raised, each.end.value_or(kNotKnown)});
    }
    return {kept.size(), kept.data()};
  }

  std::vector<edgert_event> raised_;
  std::vector<edgert_event> ended_;
  std::vector<edgert_event> active_;
};

dms::Monitor& monitor_in(edgert_monitor* handle) {
  return required(handle, "the monitor")->monitor;
}

}  // namespace

extern "C" {

EDGERT_API const edgert_error* edgert_monitor_open(int32_t c_version, const char* const* settings,
                                                   edgert_monitor** monitor) {
  return produce(monitor, [&] {
    check_version(c_version);
    return new edgert_monitor{dms::Monitor(monitor_options(read_settings(settings)))};
  });
}

EDGERT_API const edgert_error* edgert_monitor_run(edgert_monitor* monitor,
                                                  const edgert_frame* frame,
                                                  const edgert_state** state) {
  return produce(state, [&] { return new OwnedState(monitor_in(monitor)(read_frame(frame))); });
}

EDGERT_API const edgert_error* edgert_monitor_silence(edgert_monitor* monitor, double timestamp,
                                                      const edgert_state** state) {
  return produce(state, [&] {
    return new OwnedState(
        std::any_cast<dms::State>(monitor_in(monitor).process_silence(timestamp)));
  });
}

EDGERT_API const edgert_error* edgert_monitor_set_speed(edgert_monitor* monitor, double kmh) {
  return guarded([&] {
    monitor_in(monitor).set_speed_kmh(std::isnan(kmh) ? std::nullopt : std::optional(kmh));
  });
}

EDGERT_API const edgert_error* edgert_monitor_reset(edgert_monitor* monitor) {
  return guarded([&] { monitor_in(monitor).reset(); });
}

EDGERT_API void edgert_monitor_close(edgert_monitor* monitor) { delete monitor; }

EDGERT_API void edgert_state_free(const edgert_state* state) {
  delete static_cast<const OwnedState*>(state);
}

}  // extern "C"
}  // namespace edgert::c
