// GStreamer's video buffers as Frames.
#pragma once

#include <gst/video/video.h>

#include "edgert/frame.h"
#include "tags.h"

namespace edgert::gstreamer {

// The raw video that map_buffer() takes. The caller owns the caps.
GstCaps* supported_caps();

// A view of the buffer's own memory, which stays mapped until the last copy of the Frame goes.
// Throws InvalidInput.
Frame map_buffer(GstBuffer* buffer, const GstVideoInfo& info, const Tags& tags,
                 std::optional<double> timestamp);

}  // namespace edgert::gstreamer
