#include "properties.h"

#include <string_view>
#include <vector>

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

GParamSpec* share(const char* name, const char* meaning, double usual) {
  return g_param_spec_double(name, name, meaning, 0, 1, usual, kFlags);
}

GParamSpec* integer(const char* name, const char* meaning, int least, int most, int usual) {
  return g_param_spec_int(name, name, meaning, least, most, usual, kFlags);
}

// The first of `names` is the default.
GParamSpec* choice(const char* name, const char* meaning, const char* type,
                   const std::vector<std::string_view>& names) {
  auto* values = g_new0(GEnumValue, names.size() + 1);  // A static type keeps it for ever.
  int count = 0;
  for (const std::string_view each : names) {
    const char* kept = g_strndup(each.data(), each.size());
    values[count] = {count, kept, kept};
    ++count;
  }
  return g_param_spec_enum(name, name, meaning, g_enum_register_static(type, values), 0, kFlags);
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

}  // namespace

void install_properties(GObjectClass* type) {
  const BoxOptions boxes;
  const auto properties = {
      choice("task", "A model, or the driver monitor", "GstEdgertTask", {"model", "dms"}),
      text("model", "The model's file; for task=dms, the folder of its models"),
      text("device", "Such as cpu, cuda:1 or ascend; by default the one that the model implies"),
      choice("engine", "What runs an ONNX model on the CPU", "GstEdgertEngine", names_of<Engine>()),
      integer("threads", "Threads within an operator", 1, 1024, 1),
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
      g_param_spec_boolean("track", "track", "Give each box an id that lasts", FALSE, kFlags),
      text("then", "A second model's file, to run on the region of each box"),
      text("thresholds", "For task=dms: words such as \"sleep_seconds=2 away_degrees=25\""),
      text("search-area", "For task=dms: where the driver's face is, as x1,y1,x2,y2 in pixels"),
      g_param_spec_boolean("full", "full", "For task=dms: run every model on every frame", FALSE,
                           kFlags),
      g_param_spec_boxed("stats", "stats", "Counts of frames and times of stages",
                         GST_TYPE_STRUCTURE, G_PARAM_READABLE),
  };
  guint id = 0;
  for (GParamSpec* each : properties) g_object_class_install_property(type, ++id, each);
}

std::string Properties::text(const char* name) const {
  const GValue* value = get(name);
  if (G_VALUE_HOLDS_ENUM(value)) {
    auto* type = static_cast<GEnumClass*>(g_type_class_peek(G_VALUE_TYPE(value)));
    return g_enum_get_value(type, g_value_get_enum(value))->value_nick;
  }
  const char* held = g_value_get_string(value);
  return held != nullptr ? held : "";
}

}  // namespace edgert::gstreamer
