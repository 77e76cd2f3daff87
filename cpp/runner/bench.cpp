// `edgert-run bench`.
#include <algorithm>

#include "commands.h"
#include "console.h"
#include "edgert/error.h"
#include "edgert/lines.h"
#include "model_flags.h"
#include "random_inputs.h"
#include "sources/source.h"

namespace edgert::runner {
namespace {

constexpr std::size_t kFewestRounds = 5;
constexpr std::size_t kMostRounds = 200;
constexpr double kEnoughSeconds = 1;

double seconds_of_run(const Session& session, const NamedTensors& inputs) {
  const double start = monotonic_seconds();
  session.run(inputs);
  return std::max(monotonic_seconds() - start, 1e-9);
}

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

// In turns, so that a busy machine slows both alike. Only ONNX Runtime has use for the options.
NamedFields race_engines(const Session& session, const NamedTensors& inputs) {
  SessionOptions ours;
  ours.engine = Engine::kEdgert;
  SessionOptions theirs = session.options();
  theirs.engine = Engine::kOnnxRuntime;
  const Session own(session.path(), ours);
  const Session other(session.path(), theirs);
  own.run(inputs);  // A first run plans memory.
  other.run(inputs);
  std::vector<double> own_ms;
  std::vector<double> other_ms;
  std::vector<double> ratios;
  const double deadline = monotonic_seconds() + kEnoughSeconds;
  while (ratios.size() < (monotonic_seconds() < deadline ? kMostRounds : kFewestRounds)) {
    own_ms.push_back(1e3 * seconds_of_run(own, inputs));
    other_ms.push_back(1e3 * seconds_of_run(other, inputs));
    ratios.push_back(other_ms.back() / own_ms.back());
  }
  return {{"edgert_ms", median_of(own_ms)},
          {"onnxruntime_ms", median_of(other_ms)},
          {"speedup", median_of(ratios)}};
}

NamedFields time_runs(const Session& session, const Arguments& arguments, int warmup, int runs) {
  const NamedTensors inputs =
      random_inputs(session, arguments.all("--shape"), model_options(arguments));
  for (int run = 0; run < warmup; ++run) session.run(inputs);
  std::vector<double> seconds(runs);
  for (double& each : seconds) each = seconds_of_run(session, inputs);
  NamedFields figures = bench_fields(session, warmup, std::move(seconds));
  if (arguments.has("--race")) figures.push_back({"race", race_engines(session, inputs)});
  return figures;
}

// One frame at a time, so that stages do not compete. The total leaves out decoding.
NamedFields time_stages(const Session& session, const Arguments& arguments, int warmup, int runs) {
  const auto model = std::make_shared<Model>(session, model_options(arguments));
  Source source(*arguments.operand(1), {});
  std::optional<Capture> capture = source.next();
  for (int run = 0; capture && run < warmup; ++run) (*model)(capture->frame);
  StreamOptions options;
  options.policy = Policy::kAll;
  Stream stream(model, options);
  std::vector<double> seconds;
  while (capture) {
    stream.submit(capture->frame);
    const Result result = stream.next().value();
    if (result.error) std::rethrow_exception(result.error);
    seconds.push_back(result.latency);
    const double asked = monotonic_seconds();
    capture = static_cast<int>(seconds.size()) < runs ? source.next() : std::nullopt;
    if (capture) stream.add_time("decode", monotonic_seconds() - asked);
  }
  StreamStats stats = stream.stats();
  const auto is_total = [](const StageStats& each) { return each.stage == "latency"; };
  stats.stages.erase(std::remove_if(stats.stages.begin(), stats.stages.end(), is_total),
                     stats.stages.end());
  NamedFields figures = bench_fields(session, warmup, std::move(seconds));
  for (Field& field : fields_of(stats, Form::kLine)) {
    if (field.name == "stages") figures.push_back(std::move(field));
  }
  return figures;
}

void bench_model(const Arguments& arguments) {
  const bool has_source = arguments.operand(1).has_value();
  if (has_source && arguments.has("--shape"))
    throw UsageError("with a SOURCE the recipe sets the shape; use --preprocess");
  if (!has_source && arguments.has("--on-device"))
    throw UsageError("--on-device is about frames, so it needs a SOURCE");
  if (has_source && arguments.has("--race"))
    throw UsageError("--race times the model alone, so it takes no SOURCE");
  const int warmup = arguments.integer("--warmup", 0).value_or(10);
  const int runs = arguments.integer("--runs", 1).value_or(100);
  const Session session(*arguments.operand(0), session_options(arguments));
  const NamedFields figures =
      (has_source ? time_stages : time_runs)(session, arguments, warmup, runs);
  print_report(figures, bench_text(figures), arguments.has("--json"));
}

}  // namespace

Command bench_command() {
  const Flags own{
      {"--warmup", "N", "Runs before timing starts. [default: 10]"},
      {"--runs", "N", "Timed runs, or frames at most. [default: 100]"},
      {"--race", "", "Also time edgert's engine and ONNX Runtime in turns."},
      {"--shape", "[NAME=]1,3,224,224", "The shape of an input that has free dimensions."},
  };
  return {"bench",
          "MODEL [SOURCE]",
          "Time a model on random inputs or, with a SOURCE, each stage on real frames.",
          own + recipe_flags() + session_flags(),
          "",
          bench_model};
}

}  // namespace edgert::runner
