#include "tasks.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/settings.h"

namespace edgert::gstreamer {
namespace {

using Names = std::initializer_list<const char*>;

// For each of these properties that is not at its default, the setting of the same name.
void add_settings(std::vector<Setting>& settings, const Properties& properties, Names names) {
  for (const char* name : names) {
    if (properties.is_default(name)) continue;
    std::string keyword = name;
    std::replace(keyword.begin(), keyword.end(), '-', '_');
    settings.push_back({keyword, properties.text(name)});
  }
}

std::vector<Setting> session_settings(const Properties& properties) {
  std::vector<Setting> settings;
  add_settings(settings, properties,
               {"device", "engine", "threads", "inter-threads", "optimization", "strict", "timeout",
                "cache-dir", "ort-library", "blocking", "acl-library", "model-id", "firmware",
                "kplus-library"});
  for (const auto& [name, keyword] :
       {std::pair("plugins", "plugins"), std::pair("provider-options", "provider_options"),
        std::pair("config", "config")}) {
    for (std::string& word : properties.words(name)) settings.push_back({keyword, std::move(word)});
  }
  return settings;
}

// They would otherwise be ignored without a word.
void refuse(const Properties& properties, Names names, std::string_view where) {
  for (const char* name : names) {
    if (!properties.is_default(name)) throw InvalidInput(concat(name, " does not apply ", where));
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

Pipeline load_pipeline(const Properties& properties) {
  const std::string path = properties.text("model");
  if (path.empty()) throw InvalidInput("set model=FILE, or task=dms for the driver monitor");
  std::vector<Setting> settings = session_settings(properties);
  add_settings(settings, properties,
               {"preprocess", "input", "on-device", "self-test", "track", "then", "then-scale",
                "then-square"});
  settings.push_back({"head", head_line(properties)});
  return open_pipeline(path, settings);
}

Work load_for_frames(const Properties& properties) {
  refuse(properties, {"region-labels", "region-scale", "region-square"}, "without regions=true");
  const auto pipeline = std::make_shared<Pipeline>(load_pipeline(properties));
  Work work;
  work.task = pipeline;
  work.needs_times = pipeline->options().track.has_value();
  work.describe = [](const Result& result, Fields& fields) {
    add_fields(fields, result.outputs<Answer>());
    return std::vector<Message>();
  };
  const HeadKind kind = pipeline->head().kind();
  if (kind == HeadKind::kBoxes || kind == HeadKind::kTopk) {
    work.attach = [](const std::any& value, Annotator& annotator) {
      annotator.attach(std::any_cast<const Answer&>(value));
    };
  }
  return work;
}

Work load_for_regions(const Properties& properties) {
  refuse(properties, {"track"}, "to regions=true; set it on the element that finds the regions");
  if (properties.text("policy") == "latest") {
    throw InvalidInput(
        "policy=latest does not apply to regions=true, whose answers belong to one buffer; to drop "
        "frames, put `queue leaky=downstream` before the element");
  }
  RegionChoice choice;
  if (const std::string labels = properties.text("region-labels"); !labels.empty()) {
    for (const std::string_view label : split(labels, ','))
      choice.labels.emplace_back(trimmed(label));
  }
  choice.scale = properties.number("region-scale");
  choice.square = properties.flag("region-square");
  Work work;
  work.task = work.on_regions = std::make_shared<RegionTask>(load_pipeline(properties), choice);
  work.describe = [](const Result& result, Fields& fields) {
    const auto& answers = result.outputs<RegionAnswers>();
    add_fields(fields, Answer(answers.found));
    fields.add("regions", FieldList(answers.ids.begin(), answers.ids.end()));
    return std::vector<Message>();
  };
  work.attach = [](const std::any& value, Annotator& annotator) {
    const auto& answers = std::any_cast<const RegionAnswers&>(value);
    for (std::size_t i = 0; i < answers.positions.size(); ++i)
      annotator.attach_to(answers.positions[i], *answers.found.items[i].then);
  };
  return work;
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
  refuse(properties,
         {"preprocess", "input", "output", "on-device", "self-test", "track", "then", "then-scale",
          "then-square", "regions", "region-labels", "region-scale", "region-square"},
         "to task=dms");
  std::vector<Setting> settings = session_settings(properties);
  add_settings(settings, properties, {"search-area", "full"});
  settings.push_back({"models", properties.text("model")});
  dms::MonitorOptions options = monitor_options(settings);
  for (const std::string& word : properties.words("thresholds")) {
    const std::vector<std::string_view> parts = split(word, '=');
    const std::optional<double> value = parse_number(parts.back());
    if (parts.size() != 2 || !value)
      throw InvalidInput(concat("thresholds has ", in_quotes(word), ", but NAME=NUMBER is needed"));
    options.set(parts[0], value);
  }
  Work work;
  work.task = work.monitor = std::make_shared<dms::Monitor>(options);
  work.describe = describe_driver;
  work.needs_times = true;
  return work;
}

}  // namespace

Work load_work(const Properties& properties) {
  if (properties.text("task") == "dms") return load_monitor(properties);
  refuse(properties, {"thresholds", "search-area", "speed-kmh"}, "to task=model");
  return properties.flag("regions") ? load_for_regions(properties) : load_for_frames(properties);
}

}  // namespace edgert::gstreamer
