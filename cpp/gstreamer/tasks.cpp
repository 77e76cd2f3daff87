#include "tasks.h"

#include <sstream>

#include "base/text.h"
#include "edgert/dms/monitor.h"
#include "edgert/error.h"
#include "edgert/pipeline.h"

namespace edgert::gstreamer {
namespace {

SessionOptions session_options(const Properties& properties) {
  SessionOptions options;
  options.device = properties.text("device");
  options.engine = from_name<Engine>(properties.text("engine"));
  options.threads = properties.integer("threads");
  if (const int id = properties.integer("model-id"); id >= 0) options.model_id = id;
  return options;
}

// A property of the other task would otherwise be ignored without a word.
void refuse(const Properties& properties, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (properties.text(name).empty()) continue;
    throw InvalidInput(concat(name, " does not apply to task=", properties.text("task")));
  }
}

// The `head` property, below those that are single words of it.
std::string head_line(const Properties& properties) {
  HeadOptions words = HeadOptions::parse(properties.text("head"));
  if (const std::string output = properties.text("output"); !output.empty()) words.output = output;
  if (const std::string format = properties.text("box-format"); format != "auto")
    words.format = from_name<BoxFormat>(format);
  if (properties.get("top") != nullptr) words.k = properties.integer("top");
  if (properties.get("min-score") != nullptr) words.min_score = properties.number("min-score");
  if (properties.get("iou") != nullptr) words.iou = properties.number("iou");
  return words.text();
}

PipelineOptions pipeline_options(const Properties& properties) {
  PipelineOptions options;
  options.head = head_line(properties);
  if (properties.flag("track")) options.track.emplace();
  if (const std::string then = properties.text("then"); !then.empty())
    options.then = SecondStage{then};
  return options;
}

Work load_model(const Properties& properties) {
  refuse(properties, {"thresholds", "search-area"});
  const std::string path = properties.text("model");
  if (path.empty()) throw InvalidInput("set model=FILE, or task=dms for the driver monitor");
  ModelOptions options;
  options.input = properties.text("input");
  if (const std::string recipe = properties.text("preprocess"); !recipe.empty())
    options.recipe = Recipe::parse(recipe);
  const Model model(path, options, session_options(properties));
  return {std::make_shared<Pipeline>(model, pipeline_options(properties)),
          [](const Result& result, Fields& fields) {
            add_fields(fields, result.outputs<Answer>());
            return std::vector<Message>();
          }};
}

void set_thresholds(dms::Thresholds& thresholds, const std::string& text) {
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    const std::vector<std::string_view> parts = split(word, '=');
    const std::optional<double> value = parse_number(parts.back());
    if (parts.size() != 2 || !value)
      throw InvalidInput(concat("thresholds has ", in_quotes(word), ", but NAME=NUMBER is needed"));
    thresholds.set(parts[0], value);
  }
}

std::optional<Box> parse_area(const std::string& text) {
  if (text.empty()) return std::nullopt;
  const std::vector<std::string_view> parts = split(text, ',');
  std::vector<double> sides;
  for (const std::string_view part : parts) {
    if (const std::optional<double> side = parse_number(trimmed(part))) sides.push_back(*side);
  }
  if (parts.size() == 4 && sides.size() == 4) return Box{sides[0], sides[1], sides[2], sides[3]};
  throw InvalidInput(concat("search-area is ", in_quotes(text), ", but x1,y1,x2,y2 is needed"));
}

std::vector<Message> describe_driver(const Result& result, Fields& fields) {
  const auto& state = result.outputs<dms::State>();
  add_fields(fields, state);
  std::vector<Message> events;
  events.reserve(state.events.size() + state.ended.size());
  for (const dms::Event& each : state.events)
    events.push_back(to_message("edgert-event", fields_of(each, Form::kMessage)));
  for (const dms::Event& each : state.ended)
    events.push_back(to_message("edgert-event-end", fields_of(each, Form::kMessage)));
  return events;
}

Work load_monitor(const Properties& properties) {
  refuse(properties, {"preprocess", "input", "output", "then"});
  if (properties.flag("track")) throw InvalidInput("track does not apply to task=dms");
  dms::MonitorOptions options;
  options.models = properties.text("model");
  options.session = session_options(properties);
  options.search_area = parse_area(properties.text("search-area"));
  options.full = properties.flag("full");
  set_thresholds(options, properties.text("thresholds"));
  return {std::make_shared<dms::Monitor>(options), describe_driver};
}

}  // namespace

Work load_work(const Properties& properties) {
  return properties.text("task") == "dms" ? load_monitor(properties) : load_model(properties);
}

}  // namespace edgert::gstreamer
