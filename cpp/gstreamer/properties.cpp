#include "properties.h"

#include <string_view>
#include <vector>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/heads.h"
#include "edgert/session_options.h"

namespace edgert::gstreamer {
namespace {

constexpr auto kFlags =
    static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_CONSTRUCT | GST_PARAM_MUTABLE_READY);

GParamSpec* text(const char* name, const char* meaning) {
  return g_param_spec_string(name, name, meaning, nullptr, kFlags);
}

GParamSpec* flag(const char* name, const char* meaning) {
  return g_param_spec_boolean(name, name, meaning, FALSE, kFlags);
}

GParamSpec* growth(const char* name, const char* meaning) {
  return g_param_spec_double(name, name, meaning, 0.01, 50, 1, kFlags);
}

GParamSpec* share(const char* name, const char* meaning, double usual) {
  return g_param_spec_double(name, name, meaning, 0, 1, usual, kFlags);
}

GParamSpec* integer(const char* name, const char* meaning, int least, int most, int usual) {
  return g_param_spec_int(name, name, meaning, least, most, usual, kFlags);
}

GParamSpec* choice(const char* name, const char* meaning, const char* type,
                   const std::vector<std::string_view>& names, int usual = 0) {
  auto* values = g_new0(GEnumValue, names.size() + 1);  // A static type keeps it for ever.
  int count = 0;
  for (const std::string_view each : names) {
    const char* kept = g_strndup(each.data(), each.size());
    values[count] = {count, kept, kept};
    ++count;
  }
  return g_param_spec_enum(name, name, meaning, g_enum_register_static(type, values), usual,
                           kFlags);
}

// Nothing sets it as the element is made, so that the model's own word holds until the user does.
GParamSpec* head_word(GParamSpec* property) {
  property->flags = static_cast<GParamFlags>(property->flags & ~G_PARAM_CONSTRUCT);
  return property;
}

template <typename Enum>
std::vector<std::string_view> names_of() {
  std::vector<std::string_view> names;
  try {
    while (true) names.push_back(name_of(static_cast<Enum>(names.size())));
  } catch (const InvalidInput&) {  // Past the last.
    return names;
  }
}

template <typename Enum>
std::optional<Enum> unless_auto(const std::string& name) {
  return name == "auto" ? std::nullopt : std::optional(from_name<Enum>(name));
}

}  // namespace

void install_properties(GObjectClass* type) {
  const BoxOptions boxes;
  const SessionOptions session;
  const auto properties = {
      choice("task", "A model, or the driver monitor", "GstEdgertTask", {"model", "dms"}),
      text("model", "The model's file; for task=dms, the folder of its models"),
      text("device", "Such as cpu, cuda:1 or ascend; by default the one that the model implies"),
      choice("engine", "What runs an ONNX model on the CPU", "GstEdgertEngine", names_of<Engine>()),
      integer("threads", "Threads within an operator", 1, 1024, 1),
      integer("inter-threads", "Threads for independent branches of the graph", 1, 1024, 1),
      choice("optimization", "How far ONNX Runtime rewrites the graph", "GstEdgertOptimization",
             names_of<Optimization>(), static_cast<int>(session.optimization)),
      text("plugins",
           "Provider libraries, as words such as qnn=/opt/libonnxruntime_providers_qnn.so"),
      text("provider-options", "For the device's execution provider: KEY=VALUE words"),
      text("config", "ONNX Runtime's session configuration: KEY=VALUE words"),
      flag("strict", "Refuse a model of which the device leaves any part to the CPU"),
      text("cache-dir", "The folder for TensorRT's engines"),
      text("ort-library", "ONNX Runtime's library, in place of EDGERT_ORT_LIBRARY"),
      text("acl-library", "Ascend's library, in place of EDGERT_ACL_LIBRARY"),
      text("kplus-library", "Kneron's library, in place of EDGERT_KPLUS_LIBRARY"),
      text("firmware", "Kneron's firmware folder, in place of EDGERT_KNERON_FIRMWARE"),
      g_param_spec_double("timeout", "timeout",
                          "Seconds to wait for an NPU before it counts as lost", 0, G_MAXDOUBLE,
                          session.timeout, kFlags),
      flag("blocking", "On Ascend, run each frame to its end before the next is sent"),
      flag("on-device", "Leave normalisation to a Kneron dongle"),
      g_param_spec_boolean("self-test", "self-test",
                           "Run the self-test that the model carries, as it opens", TRUE, kFlags),
      choice("policy",
             "latest drops frames that there is no time for, and all makes the pipeline wait; "
             "auto is latest for live sources",
             "GstEdgertPolicy", {"auto", "latest", "all"}),
      choice("rotation", "Clockwise to upright; auto follows the image-orientation tag",
             "GstEdgertRotation", {"auto", "rotate-0", "rotate-90", "rotate-180", "rotate-270"}),
      choice("color-matrix",
             "How YUV becomes RGB; auto follows the caps, or else the picture's size",
             "GstEdgertColorMatrix", {"auto", "bt601", "bt709", "bt2020"}),
      choice("color-range", "The levels of YUV or grey from black to white; auto follows the caps",
             "GstEdgertColorRange", {"auto", "limited", "full"}),
      text("preprocess", "A recipe, in place of the one in the model"),
      text("input", "The input that frames go to, if the model has several"),
      text("output", "The output that the head reads; by default the first"),
      integer("model-id", "The model within a NEF that holds several", -1, G_MAXINT, -1),
      text("head", "A head's line or words of one, over the model's own: boxes min_score=0.5"),
      head_word(integer("top", "Classes to list, for head=topk", 1, G_MAXINT, 5)),
      choice("box-format", "The outputs' layout, for head=boxes", "GstEdgertBoxFormat",
             names_of<BoxFormat>()),
      head_word(share("min-score", "The weakest box to keep", boxes.min_score)),
      head_word(share("iou", "The overlap at which boxes merge", boxes.iou)),
      flag("track", "Give each box an id that lasts"),
      text("then", "A second model's file, to run on the region of each box"),
      growth("then-scale", "Grows each box about its centre, for the second model"),
      flag("then-square", "First extends each box's shorter side, for the second model"),
      flag("regions", "Run on each region that an earlier element has attached, not on the frame"),
      text("region-labels", "For regions=true: only those with these labels, such as person,car"),
      growth("region-scale", "For regions=true: grows each about its centre"),
      flag("region-square", "For regions=true: first extends each one's shorter side"),
      text("thresholds", "For task=dms: words such as \"sleep_seconds=2 away_degrees=25\""),
      text("search-area", "For task=dms: where the driver's face is, as x1,y1,x2,y2 in pixels"),
      flag("full", "For task=dms: run every model on every frame"),
      g_param_spec_double("speed-kmh", "speed-kmh",
                          "For task=dms: the vehicle's speed, or -1 if it is unknown. Set it for "
                          "each reading, since one that is too old counts as unknown",
                          -1, G_MAXDOUBLE, -1,
                          static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_CONSTRUCT |
                                                   GST_PARAM_MUTABLE_PLAYING)),
      g_param_spec_boxed("stats", "stats", "Counts of frames and times of stages",
                         GST_TYPE_STRUCTURE, G_PARAM_READABLE),
  };
  guint id = 0;
  for (GParamSpec* each : properties) g_object_class_install_property(type, ++id, each);
}

bool Properties::is_default(const char* name) const {
  const GValue* value = get(name);
  if (G_VALUE_HOLDS_STRING(value)) return text(name).empty();
  GParamSpec* property = g_object_class_find_property(type_, name);
  return g_param_values_cmp(property, value, g_param_spec_get_default_value(property)) == 0;
}

std::string Properties::text(const char* name) const {
  const GValue* value = get(name);
  if (G_VALUE_HOLDS_BOOLEAN(value)) return flag(name) ? "true" : "false";
  if (G_VALUE_HOLDS_INT(value)) return concat(integer(name));
  if (G_VALUE_HOLDS_DOUBLE(value)) return format_number(number(name));
  if (G_VALUE_HOLDS_ENUM(value)) {
    auto* type = static_cast<GEnumClass*>(g_type_class_peek(G_VALUE_TYPE(value)));
    return g_enum_get_value(type, g_value_get_enum(value))->value_nick;
  }
  const char* held = g_value_get_string(value);
  return held != nullptr ? held : "";
}

std::vector<std::string> Properties::words(const char* name) const {
  const std::string line = text(name);
  if (trimmed(line).empty()) return {};
  gchar** parts = nullptr;
  if (g_shell_parse_argv(line.c_str(), nullptr, &parts, nullptr) == 0)
    throw InvalidInput(concat(name, " is ", in_quotes(line), ", which cannot be split into words"));
  std::vector<std::string> words(parts, parts + g_strv_length(parts));
  g_strfreev(parts);
  return words;
}

Tags chosen_tags(const Properties& properties) {
  return {unless_auto<ColorMatrix>(properties.text("color-matrix")),
          unless_auto<ColorRange>(properties.text("color-range")),
          orientation_named(properties.text("rotation"))};
}

}  // namespace edgert::gstreamer
