// edgertoverlay: draws the regions of interest that a buffer carries onto its picture.
#include <gst/base/gstbasetransform.h>

#include <cstdint>
#include <mutex>

#include "buffers.h"
#include "drawing.h"
#include "edgert/error.h"
#include "plugin.h"

namespace edgert::gstreamer {
namespace {

enum OverlayProperty : std::uint8_t { kFont = 1, kCaptions };

struct OverlayState {
  std::mutex mutex;  // For `style`. Only the streaming thread uses the rest.
  DrawingStyle style;
  GstVideoInfo info{};
  Tags tags;
};

struct GstEdgertOverlay {
  GstBaseTransform parent;
  OverlayState* state;
};

using GstEdgertOverlayClass = GstBaseTransformClass;

// NOLINTNEXTLINE(performance-no-int-to-ptr, bugprone-casting-through-void)
G_DEFINE_TYPE(GstEdgertOverlay, gst_edgert_overlay, GST_TYPE_BASE_TRANSFORM)

OverlayState& state_of(void* element) { return *static_cast<GstEdgertOverlay*>(element)->state; }

void set_property(GObject* element, guint id, const GValue* value, GParamSpec* /*property*/) {
  OverlayState& state = state_of(element);
  const std::lock_guard lock(state.mutex);
  if (id == kCaptions) {
    state.style.captions = g_value_get_boolean(value) != 0;
  } else {
    const char* font = g_value_get_string(value);
    state.style.font = font != nullptr ? font : "";
  }
}

void get_property(GObject* element, guint id, GValue* value, GParamSpec* /*property*/) {
  OverlayState& state = state_of(element);
  const std::lock_guard lock(state.mutex);
  if (id == kCaptions) {
    g_value_set_boolean(value, state.style.captions ? TRUE : FALSE);
  } else {
    g_value_set_string(value, state.style.font.c_str());
  }
}

gboolean set_caps(GstBaseTransform* element, GstCaps* caps, GstCaps* /*same*/) {
  return gst_video_info_from_caps(&state_of(element).info, caps);
}

gboolean sink_event(GstBaseTransform* element, GstEvent* event) {
  state_of(element).tags.follow_orientation(event);
  return static_cast<GstBaseTransformClass*>(gst_edgert_overlay_parent_class)
      ->sink_event(element, event);
}

void draw_on(GstBuffer* buffer, OverlayState& state) {
  if (region_metas(buffer).empty()) return;  // Mapping for writing could copy the pixels.
  const Transform placement = placement_of(buffer, state.info, state.tags);
  const std::vector<AttachedRegion> regions = read_regions(buffer, placement);
  std::unique_lock lock(state.mutex);
  const DrawingStyle style = state.style;
  lock.unlock();
  Mapping mapping(buffer, state.info,
                  // A second reference would make the buffer read-only.
                  static_cast<GstMapFlags>(GST_MAP_READWRITE | GST_VIDEO_FRAME_MAP_FLAG_NO_REF));
  if (!draw_regions(mapping.frame, regions, placement, style))
    throw Error("GStreamer cannot blend an overlay into this frame");
}

GstFlowReturn transform_ip(GstBaseTransform* element, GstBuffer* buffer) {
  try {
    draw_on(buffer, state_of(element));
    return GST_FLOW_OK;
  } catch (...) {
    const std::string text = message_of(std::current_exception());
    gst_element_message_full(GST_ELEMENT(element), GST_MESSAGE_ERROR, GST_STREAM_ERROR,
                             GST_STREAM_ERROR_FAILED, g_strdup(text.c_str()), nullptr, __FILE__,
                             GST_FUNCTION, __LINE__);
    return GST_FLOW_ERROR;
  }
}

void finalize(GObject* element) {
  delete &state_of(element);
  static_cast<GObjectClass*>(gst_edgert_overlay_parent_class)->finalize(element);
}

void gst_edgert_overlay_init(GstEdgertOverlay* element) { element->state = new OverlayState(); }

void gst_edgert_overlay_class_init(GstEdgertOverlayClass* type) {
  GstElementClass* element = &type->parent_class;
  GObjectClass* object = &element->parent_class.parent_class;
  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = finalize;
  constexpr auto kFlags =
      static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_CONSTRUCT | GST_PARAM_MUTABLE_PLAYING);
  g_object_class_install_property(
      object, kFont,
      g_param_spec_string("font", "font",
                          "As Pango names it, such as \"Sans Bold 14\"; without a size, the text "
                          "grows with the picture",
                          "Sans", kFlags));
  g_object_class_install_property(
      object, kCaptions,
      g_param_spec_boolean("captions", "captions", "Write each region's label, track and classes",
                           TRUE, kFlags));

  gst_element_class_set_static_metadata(element, "edgert overlay", "Filter/Editor/Video",
                                        "Draws the regions of interest that buffers carry",
                                        "The edgert project");
  add_pad_templates(element, supported_caps());
  type->set_caps = set_caps;
  type->sink_event = sink_event;
  type->transform_ip = transform_ip;
}

gboolean register_overlay(GstPlugin* plugin) {
  return gst_element_register(plugin, "edgertoverlay", GST_RANK_NONE,
                              gst_edgert_overlay_get_type());
}

}  // namespace
}  // namespace edgert::gstreamer

EDGERT_PLUGIN(edgertoverlay, "Draws what edgertinfer has found",
              edgert::gstreamer::register_overlay)
