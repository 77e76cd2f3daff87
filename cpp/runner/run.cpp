// `edgert-run run`.
#include "commands.h"
#include "console.h"
#include "edgert/error.h"
#include "edgert/lines.h"
#include "edgert/pipeline.h"
#include "frame_loop.h"
#include "inputs.h"
#include "model_flags.h"

namespace edgert::runner {
namespace {

// The single words go over the line.
std::string head_line(const Arguments& arguments) {
  try {
    HeadOptions words;
    words.output = arguments.word("--output-name");
    words.k = arguments.integer("--top", 1);
    if (const auto name = arguments.word("--box-format"))
      words.format = from_name<BoxFormat>(*name);
    words.min_score = arguments.number("--min-score");
    words.iou = arguments.number("--iou");
    words.validate();
    return words.over(HeadOptions::parse(arguments.word("--head").value_or(""))).text();
  } catch (const InvalidInput& error) {
    refuse_value("--head", error.what());
  }
}

PipelineOptions pipeline_options(const Arguments& arguments) {
  PipelineOptions options;
  options.head = head_line(arguments);
  if (arguments.has("--labels")) options.labels = read_labels(arguments.path("--labels"));
  if (arguments.has("--track")) options.track.emplace();
  if (arguments.has("--then")) {
    options.then = {arguments.path("--then"), arguments.number("--then-scale").value_or(1),
                    arguments.has("--then-square")};
  } else if (arguments.has("--then-scale") || arguments.has("--then-square")) {
    throw UsageError("--then-scale and --then-square need --then");
  }
  return options;
}

void run_pipeline(const Arguments& arguments) {
  if (arguments.has("--json") && arguments.word("--jsonl") == "-")
    throw UsageError("--json and --jsonl - both need stdout; give --jsonl a file");
  const std::filesystem::path model = *arguments.operand(0);
  const SessionOptions session = session_options(arguments);
  const PipelineOptions options = pipeline_options(arguments);
  ModelOptions opening = model_options(arguments);
  opening.self_test = !arguments.has("--no-self-test");
  const auto pipeline = std::make_shared<Pipeline>(Model(model, opening, session), options);

  auto inputs = files_read_by({model, arguments.path("--then")}, session);
  inputs.push_back(arguments.path("--labels"));
  FrameLoop loop(arguments, *arguments.operand(1), kAnswersLog, {}, std::move(inputs));
  const std::string file = loop.source().is_picture() ? loop.source().name() : "";
  RunSummary summary = loop.run(pipeline, [&](const Result& result, Fields& fields) {
    if (loop.writes_lines()) {
      add_fields(fields, result.outputs<Answer>());
    } else if (!arguments.has("--json")) {
      print(answer_line(result, file));
    }
  });
  loop.finish();
  print_summary(arguments, {{"head", name_of(pipeline->head().kind())}}, std::move(summary));
}

}  // namespace

Command run_command() {
  const Flags own{
      {"--self-test", "", "Run the one that the model carries. [default]"},
      {"--no-self-test", "", "Leave it out."},
      {"--head", "TEXT", "How to read the outputs, as in \"boxes format=yolox\"."},
      {"--output-name", "NAME", "The head's word `output`."},
      {"--top", "N", "Or -k. Its `k`: the classes to list."},
      {"--box-format", "NAME", "Its `format`."},
      {"--min-score", "SCORE", "Its `min_score`: the weakest box."},
      {"--iou", "SHARE", "Its `iou`: boxes that overlap more merge."},
      {"--labels", "FILE", "Class names: one a line, in UTF-8."},
      {"--track", "", "Give each box an id that lasts from frame to frame."},
      {"--then", "MODEL", "A second model, for each box."},
      {"--then-scale", "FACTOR", "Grow the box that it sees by this."},
      {"--then-square", "", "Make that box square first."},
  };
  return {"run",
          "MODEL SOURCE",
          "Run an image model over a video, a picture, a camera, a URL or a pipe.",
          own + recipe_flags() + source_flags() + session_flags(),
          "--encoding --video -o --output --out --jobs --ray",
          run_pipeline};
}

}  // namespace edgert::runner
