// `edgert-run dms`.
#include <utility>

#include "commands.h"
#include "console.h"
#include "edgert/dms/monitor.h"
#include "edgert/error.h"
#include "edgert/lines.h"
#include "finding.h"
#include "frame_loop.h"
#include "inputs.h"
#include "model_flags.h"
#include "text.h"

namespace edgert::runner {
namespace {

// The defaults, then the file's, then those of --set.
void set_thresholds(const Arguments& arguments, dms::Thresholds& thresholds) {
  if (arguments.has("--thresholds")) read_thresholds(arguments.path("--thresholds"), thresholds);
  for (const auto& [name, given] : arguments.pairs("--set")) {
    const std::optional<double> value = to_number<double>(stripped(given));
    if (!value && lowered(given) != "none")
      refuse_value("--set", text("'", name, "=", given, "' must have the form NAME=NUMBER"));
    thresholds.set(name, value);
  }
  thresholds.validate();
}

std::optional<Box> search_area(const Arguments& arguments) {
  const std::optional<std::string> given = arguments.word("--search-area");
  if (!given) return std::nullopt;
  const std::vector<std::string> parts = parts_of(*given, ",");
  std::vector<double> sides;
  for (const std::string& part : parts) {
    if (const std::optional<double> side = to_number<double>(part)) sides.push_back(*side);
  }
  if (parts.size() == 4 && sides.size() == 4) return Box{sides[0], sides[1], sides[2], sides[3]};
  refuse_value("--search-area", text("'", *given, "' must be four numbers of pixels: X1,Y1,X2,Y2"));
}

void set_models(const Arguments& arguments, dms::MonitorOptions& options) {
  options.search_area = search_area(arguments);
  options.full = arguments.has("--full");
  options.session = session_options(arguments);
  options.models = arguments.has("--models") ? arguments.path("--models") : find_face_models();
  if (arguments.has("--speed")) options.speed.emplace(arguments.path("--speed"));
  if (arguments.has("--eye-model"))
    options.eye_model.emplace(arguments.path("--eye-model"), ModelOptions(), options.session);
}

// What is kept of each frame beside its line: its events, and the counts.
class Recorder {
 public:
  Recorder(const Output& events, bool is_live, bool announces)
      : events_(events, is_live), announces_(announces) {}

  void add(const dms::State& state) {
    events_.begin();  // A drive without events has its file too.
    counts_.add(state.signals.face, state);
    active_ = state.active;
    if (announces_) {
      for (const std::string& line : event_lines(state)) print(line);
    }
    write(state.ended);
  }

  void write_unended() { write(std::exchange(active_, {})); }

  NamedFields finish() {
    write_unended();
    events_.finish();
    return counts_.fields();
  }

 private:
  void write(const std::vector<dms::Event>& events) {
    for (const dms::Event& event : events) events_.write(fields_of(event, Form::kLine));
  }

  LineLog events_;
  bool announces_;
  DriveCounts counts_;
  std::vector<dms::Event> active_;
};

void watch_driver(const Arguments& arguments) {
  dms::MonitorOptions options;
  set_thresholds(arguments, options);
  if (arguments.has("--show-thresholds")) return print(thresholds_text(options));
  if (!arguments.operand(0)) throw UsageError("Missing argument 'SOURCE'.");
  const int on_stdout = int{arguments.has("--json")} + int{arguments.word("--jsonl") == "-"} +
                        int{arguments.word("--events") == "-"};
  if (on_stdout > 1)
    throw UsageError("only one of --json, --jsonl - and --events - can have stdout");
  set_models(arguments, options);
  const auto monitor = std::make_shared<dms::Monitor>(options);

  auto inputs = files_read_by({arguments.path("--eye-model")}, options.session);
  inputs.insert(inputs.end(),
                {arguments.path("--thresholds"), arguments.path("--speed"), options.models});
  const Output events{arguments.path("--events"), kEventsLog};
  FrameLoop loop(arguments, *arguments.operand(0), kFramesLog, {events}, std::move(inputs));
  if (loop.source().lacks_times()) {
    throw InvalidInput(text(loop.source().name(),
                            " has no capture times, which the monitor's events rest on; give its "
                            "frame rate (--fps)"));
  }
  Recorder recorder(events, loop.source().link() != nullptr, on_stdout == 0);
  RunSummary summary;
  try {
    summary = loop.run(monitor, [&](const Result& result, Fields& fields) {
      const auto& state = result.outputs<dms::State>();
      recorder.add(state);
      if (!loop.writes_lines()) return;
      add_fields(fields, state);
      if (arguments.has("--landmarks")) add_landmark_field(fields, state);
    });
  } catch (...) {
    recorder.write_unended();  // An alarm that was raised is not lost with the run.
    throw;
  }
  NamedFields counts = recorder.finish();
  loop.finish();
  print_summary(arguments, std::move(counts), std::move(summary));
}

}  // namespace

Command dms_command() {
  const Flags own{
      {"--events", "FILE", "Write a JSON line as each event ends; - is stdout."},
      {"--landmarks", "", "Add the 468 face points to each JSON line."},
      {"--thresholds", "FILE", "A TOML file of thresholds."},
      {"--set", "NAME=NUMBER", "One threshold, over the file's."},
      {"--show-thresholds", "", "Print the thresholds as TOML, and stop."},
      {"--speed", "FILE", "A CSV file of seconds and km/h, for the alerts."},
      {"--search-area", "X1,Y1,X2,Y2", "Where the driver's face is, in pixels."},
      {"--full", "", "Run every model on every frame."},
      {"--models", "FOLDER", "The face models. [default: those installed, or your cache]"},
      {"--eye-model", "MODEL", "Your own open-or-closed classifier."},
  };
  return {"dms",
          "[SOURCE]",
          "Watch a driver for drowsiness and distraction, in a video, a camera or a pipe.",
          own + source_flags() + session_flags(),
          "--report --video --replay --out --jobs --ray",
          watch_driver};
}

}  // namespace edgert::runner
