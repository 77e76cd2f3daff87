#include "byte_stream.h"

#include "upstream.h"

namespace edgert::gstreamer {

bool ByteStream::arrives_at(GstPad* pad, const GstSegment& segment) {
  if (segment.format != GST_FORMAT_BYTES) return false;
  // appsrc and multifilesrc count in bytes too, but each of their buffers is one frame.
  const Text uri = source_uri(pad);
  return uri && (gst_uri_has_protocol(uri.get(), "file") != 0 ||
                 gst_uri_has_protocol(uri.get(), "fd") != 0);
}

Buffer ByteStream::next(const GstVideoInfo& info) {
  Buffer frame = take(gst_adapter_available(bytes_.get()) >= info.size ? info.size : 0);
  if (!frame) return frame;
  GST_BUFFER_PTS(frame.get()) =
      info.fps_n > 0 ? gst_util_uint64_scale(frames_, info.fps_d * GST_SECOND, info.fps_n)
                     : GST_CLOCK_TIME_NONE;
  ++frames_;
  return frame;
}

Buffer ByteStream::take(gsize size) {
  if (size == 0) return nullptr;
  return Buffer(gst_buffer_make_writable(gst_adapter_take_buffer(bytes_.get(), size)));
}

}  // namespace edgert::gstreamer
