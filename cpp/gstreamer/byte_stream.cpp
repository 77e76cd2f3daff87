#include "byte_stream.h"

namespace edgert::gstreamer {

bool ByteStream::arrives_at(GstPad* pad, const GstSegment& segment) {
  if (segment.format != GST_FORMAT_BYTES) return false;
  // appsrc and multifilesrc count in bytes too, but each of their buffers is one frame.
  GstQuery* query = gst_query_new_uri();
  gchar* uri = nullptr;
  if (gst_pad_peer_query(pad, query) != 0) gst_query_parse_uri(query, &uri);
  const bool plain = uri != nullptr && (gst_uri_has_protocol(uri, "file") != 0 ||
                                        gst_uri_has_protocol(uri, "fd") != 0);
  g_free(uri);
  gst_query_unref(query);
  return plain;
}

ByteStream::Buffer ByteStream::next(const GstVideoInfo& info) {
  Buffer frame = take(gst_adapter_available(bytes_.get()) >= info.size ? info.size : 0);
  if (!frame) return frame;
  GST_BUFFER_PTS(frame.get()) =
      info.fps_n > 0 ? gst_util_uint64_scale(frames_, info.fps_d * GST_SECOND, info.fps_n)
                     : GST_CLOCK_TIME_NONE;
  ++frames_;
  return frame;
}

ByteStream::Buffer ByteStream::take(gsize size) {
  return {
      size > 0 ? gst_buffer_make_writable(gst_adapter_take_buffer(bytes_.get(), size)) : nullptr,
      [](GstBuffer* buffer) { gst_buffer_unref(buffer); }};
}

}  // namespace edgert::gstreamer
