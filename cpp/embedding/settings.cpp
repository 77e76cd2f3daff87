#include "edgert/settings.h"

#include <functional>
#include <map>
#include <type_traits>
#include <utility>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert {
namespace {

[[noreturn]] void refuse_value(const Setting& setting, std::string_view needed) {
  throw InvalidInput(
      concat(setting.name, " is ", in_quotes(setting.value), ", but ", needed, " is needed"));
}

template <typename Value>
Value read_value(const Setting& setting) {
  if constexpr (std::is_same_v<Value, bool>) {
    if (setting.value != "true" && setting.value != "false") refuse_value(setting, "true or false");
    return setting.value == "true";
  } else if constexpr (std::is_integral_v<Value>) {
    if (const auto number = parse_integer<Value>(setting.value)) return *number;
    refuse_value(setting, "a whole number");
  } else if constexpr (std::is_floating_point_v<Value>) {
    if (const auto number = parse_number(setting.value)) return *number;
    refuse_value(setting, "a number");
  } else if constexpr (std::is_enum_v<Value>) {
    return from_name<Value>(setting.value);
  } else if constexpr (std::is_same_v<Value, Recipe>) {
    return Recipe::parse(setting.value);
  } else if constexpr (std::is_same_v<Value, std::vector<std::string>>) {
    if (setting.value.empty()) return {};
    std::vector<std::string_view> lines = split(setting.value, '\n');
    if (lines.back().empty()) lines.pop_back();
    return Value(lines.begin(), lines.end());
  } else if constexpr (std::is_same_v<Value, Box>) {
    const std::vector<std::string_view> parts = split(setting.value, ',');
    std::vector<double> sides;
    for (const std::string_view part : parts) {
      if (const std::optional<double> side = parse_number(trimmed(part))) sides.push_back(*side);
    }
    if (parts.size() != 4 || sides.size() != 4) refuse_value(setting, "x1,y1,x2,y2");
    return {sides[0], sides[1], sides[2], sides[3]};
  } else {
    return setting.value;
  }
}

using Setter = std::function<void(const Setting&)>;
using Setters = std::map<std::string_view, Setter>;

template <typename Value>
Setter into(Value& member) {
  return [&member](const Setting& setting) { member = read_value<Value>(setting); };
}

template <typename Value>
Setter into(std::optional<Value>& member) {
  return [&member](const Setting& setting) { member = read_value<Value>(setting); };
}

template <typename Value>
Setter into(std::map<std::string, Value>& entries) {
  return [&entries](const Setting& setting) {
    const std::size_t equals = setting.value.find('=');
    if (equals == 0 || equals == std::string::npos) refuse_value(setting, "KEY=VALUE");
    entries[setting.value.substr(0, equals)] = setting.value.substr(equals + 1);
  };
}

Setters setters_of(SessionOptions& options) {
  return {{"device", into(options.device)},
          {"engine", into(options.engine)},
          {"timeout", into(options.timeout)},
          {"threads", into(options.threads)},
          {"inter_threads", into(options.inter_threads)},
          {"optimization", into(options.optimization)},
          {"config", into(options.config)},
          {"provider_options", into(options.provider_options)},
          {"plugins", into(options.plugins)},
          {"strict", into(options.strict)},
          {"cache_dir", into(options.cache_dir)},
          {"ort_library", into(options.ort_library)},
          {"blocking", into(options.blocking)},
          {"acl_library", into(options.acl_library)},
          {"model_id", into(options.model_id)},
          {"firmware", into(options.firmware)},
          {"kplus_library", into(options.kplus_library)}};
}

void apply_settings(const std::vector<Setting>& settings, const Setters& setters) {
  for (const Setting& setting : settings) {
    const auto found = setters.find(setting.name);
    if (found == setters.end()) {
      throw InvalidInput(concat("there is no setting ", in_quotes(setting.name), "; there are ",
                                join(setters, ", ", [](const auto& each) { return each.first; })));
    }
    found->second(setting);
  }
}

}  // namespace

Setting Setting::parse(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos)
    throw InvalidInput(concat("a setting is ", in_quotes(text), ", but NAME=VALUE is needed"));
  return {text.substr(0, equals), text.substr(equals + 1)};
}

void set_option(SessionOptions& options, const Setting& setting) {
  apply_settings({setting}, setters_of(options));
}

Pipeline open_pipeline(const std::filesystem::path& model, const std::vector<Setting>& settings) {
  SessionOptions session;
  ModelOptions feeding;
  PipelineOptions options;
  bool track = false;
  std::optional<std::filesystem::path> then;
  SecondStage second;
  Setters setters = setters_of(session);
  setters.insert({{"head", into(options.head)},
                  {"labels", into(options.labels)},
                  {"track", into(track)},
                  {"then", into(then)},
                  {"then_scale", into(second.scale)},
                  {"then_square", into(second.square)},
                  {"preprocess", into(feeding.recipe)},
                  {"input", into(feeding.input)},
                  {"on_device", into(feeding.on_device)},
                  {"self_test", into(feeding.self_test)}});
  apply_settings(settings, setters);
  if (track) options.track.emplace();
  if (then) options.then = SecondStage{*then, second.scale, second.square};
  if (!then && (second.scale != 1 || second.square))
    throw InvalidInput("then_scale and then_square need `then`");
  return Pipeline(Model(model, feeding, session), options);
}

dms::MonitorOptions monitor_options(const std::vector<Setting>& settings) {
  dms::MonitorOptions options;
  Setters setters = setters_of(options.session);
  setters.insert({{"models", into(options.models)},
                  {"search_area", into(options.search_area)},
                  {"full", into(options.full)}});
  for (const auto& threshold : options.values()) {
    setters[threshold.first] = [&options](const Setting& setting) {
      options.set(setting.name, read_value<double>(setting));
    };
  }
  apply_settings(settings, setters);
  return options;
}

}  // namespace edgert
