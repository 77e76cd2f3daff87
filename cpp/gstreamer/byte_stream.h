// Raw video that arrives as plain bytes, as from a filesrc with no parser, cut into frames.
#pragma once

#include <gst/base/gstadapter.h>
#include <gst/video/video.h>

#include <memory>

#include "buffers.h"

namespace edgert::gstreamer {

class ByteStream {
 public:
  // True if the pad's buffers are stretches of a file or a pipe, which may end within a frame.
  static bool arrives_at(GstPad* pad, const GstSegment& segment);

  void add(GstBuffer* chunk) { gst_adapter_push(bytes_.get(), gst_buffer_ref(chunk)); }
  // The next whole frame, timed by the rate of `info` if it has one, or null.
  Buffer next(const GstVideoInfo& info);
  // What is left of a frame that was cut short, or null.
  Buffer rest() { return take(gst_adapter_available(bytes_.get())); }

 private:
  Buffer take(gsize size);

  std::unique_ptr<GstAdapter, void (*)(gpointer)> bytes_{gst_adapter_new(), g_object_unref};
  guint64 frames_ = 0;
};

}  // namespace edgert::gstreamer
