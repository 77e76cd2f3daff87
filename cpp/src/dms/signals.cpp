#include "dms/signals.h"

#include <array>
#include <cmath>
#include <string>

#include "edgert/error.h"

namespace edgert::dms {
namespace {

enum class Subject { kFace, kSeat, kPicture, kVehicle };

struct SignalRow {
  std::string_view name;
  std::optional<double> Signals::* member;
  double steps;  // To a whole unit: what round_off() keeps.
  Subject subject;
};

// In the order of a line.
#define EDGERT_SIGNAL(name, steps, subject) \
  SignalRow { #name, &Signals::name, steps, Subject::subject }
constexpr std::array kSignals{
    EDGERT_SIGNAL(left_eye_ratio, 1e4, kFace),    EDGERT_SIGNAL(right_eye_ratio, 1e4, kFace),
    EDGERT_SIGNAL(left_eye_open, 1e4, kFace),     EDGERT_SIGNAL(right_eye_open, 1e4, kFace),
    EDGERT_SIGNAL(left_eye_contrast, 1e4, kFace), EDGERT_SIGNAL(right_eye_contrast, 1e4, kFace),
    EDGERT_SIGNAL(mouth_ratio, 1e4, kFace),       EDGERT_SIGNAL(head_yaw, 1e2, kFace),
    EDGERT_SIGNAL(head_pitch, 1e2, kFace),        EDGERT_SIGNAL(head_roll, 1e2, kFace),
    EDGERT_SIGNAL(iris_yaw, 1e2, kFace),          EDGERT_SIGNAL(iris_pitch, 1e2, kFace),
    EDGERT_SIGNAL(brightness, 1e2, kPicture),     EDGERT_SIGNAL(contrast, 1e2, kPicture),
    EDGERT_SIGNAL(change, 1e4, kPicture),         EDGERT_SIGNAL(unlit, 1, kPicture),
    EDGERT_SIGNAL(lost_yaw, 1e2, kSeat),          EDGERT_SIGNAL(lost_pitch, 1e2, kSeat),
    EDGERT_SIGNAL(seat_empty, 1, kSeat),          EDGERT_SIGNAL(speed_kmh, 1e2, kVehicle),
    EDGERT_SIGNAL(speed_age, 1e3, kVehicle),
};
#undef EDGERT_SIGNAL

}  // namespace

std::optional<double>& find_signal(Signals& signals, std::string_view name) {
  for (const SignalRow& row : kSignals) {
    if (row.name == name) return signals.*row.member;
  }
  std::string message = "unknown signal '" + std::string(name) + "'; use one of: timestamp, face";
  for (const SignalRow& row : kSignals) message.append(", ").append(row.name);
  throw InvalidInput(message);
}

void round_off(Signals& signals) {
  for (const SignalRow& row : kSignals) {
    std::optional<double>& value = signals.*row.member;
    if (value) value = std::round(*value * row.steps) / row.steps;
    if (!std::isfinite(value.value_or(0))) value.reset();
  }
}

Signals cleaned(Signals signals) {
  for (const SignalRow& row : kSignals) {
    std::optional<double>& value = signals.*row.member;
    const bool absent = row.subject == (signals.face ? Subject::kSeat : Subject::kFace);
    if (absent || !std::isfinite(value.value_or(0))) value.reset();
  }
  return signals;
}

void add_measured_fields(Fields& fields, const Signals& signals, Shown shown) {
  for (const SignalRow& row : kSignals) fields.add(row.name, signals.*row.member, shown);
}

}  // namespace edgert::dms
