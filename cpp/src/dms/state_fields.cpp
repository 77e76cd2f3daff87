// The fields of the monitor's states and events. docs/dms-formats.md says what they hold.
#include <array>

#include "dms/signals.h"
#include "edgert/dms/monitor.h"

namespace edgert::dms {
namespace {

constexpr int kShareDecimals = 4;
constexpr int kAngleDecimals = 2;
constexpr int kPixelDecimals = 2;

}  // namespace

void add_fields(Fields& fields, const Signals& signals) {
  fields.add("timestamp", signals.timestamp);
  fields.add("face", signals.face);
  add_measured_fields(fields, signals, Shown::kAlways);
}

void add_fields(Fields& fields, const Event& event) {
  fields.add("kind", name_of(event.kind));
  fields.add("start", event.start);
  fields.add("raised", event.raised);
  fields.add("end", event.end);
  if (event.cause) fields.add("cause", name_of(*event.cause));
}

void add_fields(Fields& fields, const Signals& signals, const Assessment& judged) {
  const auto whole = [&](const Event& event) { return fields_of(event, fields.form()); };
  const auto kind = [](const Event& event) { return name_of(event.kind); };
  fields.add("timestamp", signals.timestamp, Shown::kInLines);  // A message has its result's.
  if (judged.silent) fields.add("silent", judged.silent);
  fields.add("face", signals.face);
  fields.add("eyes", name_of(judged.eyes));
  fields.add("openness", fields.rounded(judged.openness, kShareDecimals));
  fields.add("yaw", fields.rounded(judged.yaw, kAngleDecimals));
  fields.add("pitch", fields.rounded(judged.pitch, kAngleDecimals));
  fields.add("roll", fields.rounded(judged.roll, kAngleDecimals));
  fields.add("gaze_yaw", fields.rounded(judged.gaze_yaw, kAngleDecimals));
  fields.add("gaze_pitch", fields.rounded(judged.gaze_pitch, kAngleDecimals));
  fields.add("perclos", fields.rounded(judged.perclos, kShareDecimals));
  fields.add("perclos_valid", fields.rounded(judged.perclos_valid, kShareDecimals),
             Shown::kInLines);
  fields.add("away", judged.away);
  fields.add("alert", judged.alert);
  // The other forms have the raw signal under this name.
  if (fields.form() == Form::kMessage) fields.add("speed_kmh", judged.speed_kmh);
  fields.add("events", list_of(judged.events, whole), Shown::kInLines);
  fields.add("active", list_of(judged.active, kind));
  add_measured_fields(fields, signals, Shown::kInLines);
}

void add_fields(Fields& fields, const State& state) {
  add_fields(fields, state.signals, state);
  fields.add("box", fields.corners(state.box));
}

void add_landmark_field(Fields& fields, const State& state) {
  const auto pixels = [&](float value) { return fields.rounded(value, kPixelDecimals); };
  fields.add("landmarks", list_of(state.landmarks, [&](const Landmark& point) {
               return list_of(std::array{point.x, point.y, point.z}, pixels);
             }));
}

}  // namespace edgert::dms
