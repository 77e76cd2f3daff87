// What `run` and `dms` print for a person.
#include <array>
#include <iomanip>

#include "base/text.h"
#include "edgert/answer.h"
#include "edgert/lines.h"
#include "lines/figures.h"

namespace edgert {
namespace lines {
namespace {

using dms::EventKind;

// Those of the eyes come first.
constexpr std::array kListedKinds{EventKind::kBlink,       EventKind::kMicrosleep,
                                  EventKind::kSleep,       EventKind::kUnresponsive,
                                  EventKind::kDrowsy,      EventKind::kYawn,
                                  EventKind::kDistraction, EventKind::kShortDistraction,
                                  EventKind::kNoDriver,    EventKind::kDegraded};
constexpr std::array kAlertNames{"none", "advisory", "warning", "urgent"};

std::string drive_text(const NamedFields& figures) {
  const std::string events = join(group_at(figures, "events"), ", ", [](const Field& kind) {
    return concat(text_of(kind.value), " ", kind.name);
  });
  std::int64_t frames = 0;
  const std::string eyes = join(group_at(figures, "eyes"), ", ", [&](const Field& state) {
    frames += static_cast<std::int64_t>(number_of(state.value));
    return concat(state.name, " in ", text_of(state.value));
  });
  const auto alert = static_cast<std::size_t>(number_of(at(figures, "highest_alert")));
  return concat("Events: ", events.empty() ? "none" : events, "\nA face in ",
                text_at(figures, "faces"), " of ", frames, " frames; eyes ", eyes,
                "\nHighest alert: ", kAlertNames.at(alert), "; the speed was known in ",
                text_at(figures, "with_speed"), " frames");
}

std::string stream_text(const NamedFields& figures) {
  std::string text = concat(
      text_at(figures, "submitted"), " frames: ", text_at(figures, "processed"), " processed, ",
      text_at(figures, "dropped"), " dropped, ", text_at(figures, "failed"), " failed\n");
  if (find(figures, "source") != nullptr) {
    const NamedFields& source = group_at(figures, "source");
    text += concat(text_at(source, "name"), ": gaps ", text_at(source, "gaps"), " (",
                   fixed(number_of(at(source, "gap_seconds")), 1), " s in all), lost frames ",
                   text_at(source, "lost_frames"), "\n");
  }
  return text + stage_table(group_at(figures, "stages"));
}

}  // namespace
}  // namespace lines

std::string answer_line(const Result& result, std::string_view file) {
  const std::string answer = to_string(result.outputs<Answer>());
  if (!file.empty()) return concat(file, "  ", answer);
  return concat(std::setw(6), result.index, " ", lines::fixed(result.timestamp, 3, 8), " s  ",
                answer);
}

std::string event_name(const dms::Event& event) {
  return concat(name_of(event.kind), event.cause ? concat(" (", name_of(*event.cause), ")") : "");
}

std::vector<std::string> event_lines(const dms::Assessment& judged) {
  std::vector<std::string> printed;
  for (const dms::Event& event : judged.events) {
    if (event.kind == dms::EventKind::kBlink) continue;
    printed.push_back(concat(lines::fixed(event.raised, 2, 9), " s  ", event_name(event),
                             ", since ", lines::fixed(event.start, 2), " s"));
  }
  return printed;
}

std::string thresholds_text(const dms::Thresholds& thresholds) {
  std::string text = "version = 1";
  for (const auto& [name, value] : thresholds.values())
    text += value ? concat("\n", name, " = ", to_json(*value)) : concat("\n# ", name, " is unset");
  return text;
}

void DriveCounts::add(bool face, const dms::Assessment& judged) {
  if (!judged.silent) {
    faces_ += face ? 1 : 0;
    with_speed_ += judged.speed_kmh ? 1 : 0;
    ++eyes_[judged.eyes];
  }
  highest_alert_ = std::max(highest_alert_, judged.alert);
  for (const dms::Event& event : judged.events) ++events_[event.kind];
}

NamedFields DriveCounts::fields() const {
  NamedFields eyes;
  for (const dms::Eyes state : {dms::Eyes::kOpen, dms::Eyes::kClosed, dms::Eyes::kUnknown})
    eyes.push_back({std::string(name_of(state)), eyes_.count(state) != 0 ? eyes_.at(state) : 0});
  NamedFields events;
  for (const dms::EventKind kind : lines::kListedKinds) {
    if (events_.count(kind) != 0) events.push_back({std::string(name_of(kind)), events_.at(kind)});
  }
  return {{"faces", faces_},
          {"eyes", std::move(eyes)},
          {"events", std::move(events)},
          {"highest_alert", highest_alert_},
          {"with_speed", with_speed_}};
}

std::string summary_text(const NamedFields& figures) {
  std::vector<std::string> parts;
  if (lines::find(figures, "events") != nullptr) parts.push_back(lines::drive_text(figures));
  if (lines::find(figures, "stages") != nullptr) parts.push_back(lines::stream_text(figures));
  return join(parts, "\n", [](const std::string& part) { return part; });
}

}  // namespace edgert
