// What both plugins share.
#pragma once

#include <gst/gst.h>

// Older releases refuse a plugin whose licence is not in their list.
#if GST_CHECK_VERSION(1, 22, 0)
#define EDGERT_PLUGIN_LICENCE "Apache 2.0"
#else
#define EDGERT_PLUGIN_LICENCE GST_LICENSE_UNKNOWN
#endif

#define EDGERT_PLUGIN(name, description, init)                                              \
  GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, name, description, init, VERSION, \
                    EDGERT_PLUGIN_LICENCE, PACKAGE, "Unknown package origin")

namespace edgert::gstreamer {

// Gives a filter its sink and its source, with the same caps. It takes over `caps`.
inline void add_pad_templates(GstElementClass* element, GstCaps* caps) {
  gst_element_class_add_pad_template(
      element, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
  gst_element_class_add_pad_template(
      element, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
  gst_caps_unref(caps);
}

}  // namespace edgert::gstreamer
