#include "frame_loop.h"

#include <algorithm>

#include "console.h"
#include "edgert/error.h"
#include "edgert/lines.h"
#include "ending.h"
#include "secrets.h"
#include "sources/feeder.h"
#include "text.h"

namespace edgert::runner {
namespace {

std::optional<Size> size_in(const Arguments& arguments) {
  const std::optional<std::string> given = arguments.word("--size");
  if (!given) return std::nullopt;
  const std::vector<std::string> sides = parts_of(*given, "xX");
  const std::optional<int> width = to_number<int>(sides.front());
  const std::optional<int> height = to_number<int>(sides.back());
  if (sides.size() == 2 && width && height) return Size{*width, *height};
  refuse_value("--size", text("'", *given, "' must have the form 1280x720"));
}

SourceOptions source_options(const Arguments& arguments) {
  SourceOptions options;
  options.size = size_in(arguments);
  options.format = arguments.word("--pixel-format");
  options.fps = arguments.number("--fps");
  options.live = arguments.has("--live");
  options.video_track = arguments.integer("--video-track", 0);
  if (const auto name = arguments.word("--color-matrix"))
    options.matrix = from_name<ColorMatrix>(*name);
  if (const auto name = arguments.word("--color-range"))
    options.range = from_name<ColorRange>(*name);
  options.rotate = arguments.integer("--rotate", 0).value_or(0);
  options.transport = arguments.word("--transport");
  options.open_timeout = arguments.number("--open-timeout").value_or(options.open_timeout);
  options.read_timeout = arguments.number("--read-timeout").value_or(options.read_timeout);
  options.reconnect = arguments.number("--reconnect").value_or(options.reconnect);
  options.wait = arguments.has("--wait");
  return options;
}

Source open_source(const Arguments& arguments, const std::string& given) {
  const double duration = arguments.number("--duration").value_or(1);
  if (duration <= 0 || duration > 1e9)
    refuse_value("--duration", "it must be above 0, and at most 1e9");
  if (arguments.path("--trace") == "-") throw UsageError("--trace needs the name of a file");
  end_on_signals();
  return {given, source_options(arguments)};
}

// A later field takes the place of an earlier one of its name.
void merge_into(NamedFields& line, NamedFields more) {
  const auto earlier = static_cast<std::ptrdiff_t>(line.size());
  for (Field& field : more) {
    const auto same = std::find_if(line.begin(), line.begin() + earlier,
                                   [&](const Field& each) { return each.name == field.name; });
    if (same == line.begin() + earlier) {
      line.push_back(std::move(field));
    } else {
      *same = std::move(field);
    }
  }
}

}  // namespace

Flags source_flags() {
  return {
      {"--jsonl", "FILE", "Write a JSON line for each frame; - is stdout."},
      {"--trace", "FILE", "Write a Chrome trace of the latest frames' stages."},
      {"--overwrite", "", "Replace a file that is not edgert's own earlier output."},
      {"--realtime", "", "Pace a recording like a camera."},
      {"--policy", "all|latest", "Wait for the model, or drop frames. [default: latest if live]"},
      {"--fps", "RATE", "A V4L2 camera's rate, or one to stamp a recording's frames at."},
      {"--size", "WxH", "Of a V4L2 camera, or of raw frames."},
      {"--pixel-format", "NAME", "Likewise: yuyv, nv12, gray, mjpeg..."},
      {"--live", "", "Raw frames in a pipe come from a camera."},
      {"--video-track", "N", "Which of a file's video tracks, from 0."},
      {"--color-matrix", "bt601|bt709|bt2020", "In place of the source's tag."},
      {"--color-range", "limited|full", "Likewise."},
      {"--rotate", "0|90|180|270", "Turn each frame clockwise by these degrees."},
      {"--transport", "tcp|udp", "For RTSP. [default: tcp]"},
      {"--open-timeout", "SECONDS", "For a connection's first frame. [default: 10]"},
      {"--read-timeout", "SECONDS", "For each later frame. [default: 5]"},
      {"--reconnect", "SECONDS", "How long to keep trying a lost source. [default: inf]"},
      {"--wait", "", "Keep trying a source that is not there yet, too."},
      {"--duration", "SECONDS", "End a live source after this long."},
  };
}

FrameLoop::FrameLoop(const Arguments& arguments, const std::string& source, const FileKind& lines,
                     std::vector<Output> outputs, std::vector<std::filesystem::path> inputs)
    : arguments_(arguments),
      source_(open_source(arguments, source)),
      lines_({arguments.path("--jsonl"), lines}, source_.link() != nullptr) {
  if (const std::optional<double> duration = arguments.number("--duration")) {
    if (source_.link() == nullptr)
      throw UsageError("--duration is for a live source; a recording ends by itself");
    end_after(*duration);
  }
  outputs.insert(outputs.begin(), Output{arguments.path("--jsonl"), lines});
  outputs.push_back({arguments.path("--trace"), kTraceFile});
  inputs.push_back(Address::file_of(source));
  check_outputs(outputs, inputs, arguments.has("--overwrite"));
}

RunSummary FrameLoop::run(std::shared_ptr<Task> task, const Describe& describe) {
  const Link* link = source_.link();
  const bool drops = link != nullptr || arguments_.has("--realtime");
  StreamOptions options;
  options.policy =
      from_name<Policy>(arguments_.word("--policy").value_or(drops ? "latest" : "all"));
  options.max_results = 8;
  if (link != nullptr) options.name = source_.name();
  if (arguments_.has("--trace")) options.trace = std::make_shared<Trace>();
  Stream stream(std::move(task), options);
  take_results(stream, describe);

  const StreamStats stats = stream.stats();
  if (options.trace && stats.processed + stats.failed > 0)
    write_whole(arguments_.path("--trace"), options.trace->to_json());
  NamedFields figures = fields_of(stats, Form::kLine);
  if (link == nullptr) {
    throw_if_signalled();  // For a live source, that is its usual end.
  } else {
    figures.push_back({"source", link->health()});
    if (!fault_) fault_ = link->incompleteness();
  }
  if (fault_ && stats.processed == 0) throw Error(*fault_);
  return {std::move(figures), fault_};
}

void FrameLoop::take_results(Stream& stream, const Describe& describe) {
  Feeder feeder(source_, stream, arguments_.has("--realtime"));
  while (true) {
    std::optional<Result> result;
    try {
      result = stream.next();
      if (!result) return feeder.rethrow();
    } catch (const Error& damaged_or_lost) {
      fault_ = damaged_or_lost.what();
      return;
    }
    lines_.write(line_of(*result, describe));
  }
}

NamedFields FrameLoop::line_of(const Result& result, const Describe& describe) {
  NamedFields line = fields_of(result, Form::kLine);
  if (source_.is_picture()) line.push_back({"file", source_.name()});
  if (source_.link() != nullptr && !result.silent) {
    FieldList gaps = source_.link()->gaps(latest_, result.timestamp);
    if (!gaps.empty()) line.push_back({"gaps", std::move(gaps)});
    latest_ = result.timestamp;
  }
  Fields rest(Form::kLine);
  if (result.error) {
    add_error_field(rest, result.error);
    if (!fault_) fault_ = text("frame ", result.index, " failed: ", message_of(result.error));
  } else {
    describe(result, rest);
  }
  merge_into(line, std::move(rest).all());
  return line;
}

void print_summary(const Arguments& arguments, NamedFields first, RunSummary summary) {
  merge_into(first, std::move(summary.figures));
  if (summary.fault) first.push_back({"error", *summary.fault});
  if (arguments.word("--jsonl") == "-" || arguments.word("--events") == "-") {
    note(summary_text(first));
  } else {
    print_report(first, summary_text(first), arguments.has("--json"));
  }
  if (summary.fault) throw Error(*summary.fault);
}

}  // namespace edgert::runner
