// What the elements before a pad know, and its own caps do not say.
#pragma once

#include <gst/video/video.h>

#include <memory>

namespace edgert::gstreamer {

using Text = std::unique_ptr<gchar, void (*)(gpointer)>;

// What the pipeline reads, such as "file:///drive.mp4". Null if its source does not say.
Text source_uri(GstPad* sink);

// The colours of the video that is being decoded for `sink`, whose new caps are `caps`.
// GStreamer 1.22 loses the full range of H.264, HEVC and Y4M, and makes up a matrix for Y4M, where
// FFmpeg follows the file. Colours that an element has changed since the decoder are the caps' own.
GstVideoColorimetry colors_arriving_at(GstPad* sink, const GstCaps* caps);

}  // namespace edgert::gstreamer
