// GStreamer's video buffers as Frames.
#pragma once

#include <gst/video/video.h>

#include "edgert/frame.h"

namespace edgert::gstreamer {

// The raw video that map_buffer() takes. The caller owns the caps.
GstCaps* supported_caps();

// A view of the buffer's own memory, which stays mapped until the last copy of the Frame goes.
// Sets the colour tags and owner in `options`. Throws InvalidInput.
Frame map_buffer(GstBuffer* buffer, const GstVideoInfo& info, FrameOptions options);

// The clockwise turn to upright that the tags ask for, if they ask for one.
std::optional<int> rotation_of(const GstTagList* tags);

}  // namespace edgert::gstreamer
