// GStreamer's video buffers as Frames.
#pragma once

#include <gst/video/video.h>

#include <memory>

#include "edgert/frame.h"
#include "edgert/geometry.h"
#include "tags.h"

namespace edgert::gstreamer {

struct UnrefBuffer {
  void operator()(GstBuffer* buffer) const { gst_buffer_unref(buffer); }
};

using Buffer = std::unique_ptr<GstBuffer, UnrefBuffer>;

// A buffer's planes, for as long as this lives. Throws InvalidInput.
struct Mapping {
  Mapping(GstBuffer* buffer, GstVideoInfo info, GstMapFlags flags);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { gst_video_frame_unmap(&frame); }

  GstVideoFrame frame;
};

// The raw video that map_buffer() takes. The caller owns the caps.
GstCaps* supported_caps();

// A view of the buffer's own memory, which stays mapped until the last copy of the Frame goes.
// Throws InvalidInput.
Frame map_buffer(GstBuffer* buffer, const GstVideoInfo& info, const Tags& tags,
                 std::optional<double> timestamp);

// From the upright pixels of that Frame, as the Transform's tensor, to the buffer's own, which are
// neither cropped, stretched nor turned. Throws InvalidInput.
Transform placement_of(GstBuffer* buffer, const GstVideoInfo& info, const Tags& tags);

}  // namespace edgert::gstreamer
