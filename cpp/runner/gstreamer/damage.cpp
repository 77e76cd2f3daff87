#include "damage.h"

#include <array>
#include <filesystem>
#include <fstream>

#include "graph.h"
#include "text.h"

namespace edgert::runner {
namespace {

// The packet of an interlaced picture may be one field of it.
bool is_progressive(GstPad* pad) {
  GstCaps* caps = gst_pad_get_current_caps(pad);
  if (caps == nullptr) return false;
  const gchar* mode = gst_structure_get_string(gst_caps_get_structure(caps, 0), "interlace-mode");
  const bool is_it = mode == nullptr || g_strcmp0(mode, "progressive") == 0;
  gst_caps_unref(caps);
  return is_it;
}

}  // namespace

bool is_cut_avi(const std::string& path) {
  std::error_code gone;
  const std::uintmax_t size = std::filesystem::file_size(path, gone);
  std::ifstream file(path, std::ios::binary);
  std::uintmax_t end = 0;
  std::array<char, 8> header{};
  while (file.seekg(static_cast<std::streamoff>(end)).read(header.data(), header.size()) &&
         begins({header.data(), header.size()}, "RIFF")) {
    const std::uint32_t length = GST_READ_UINT32_LE(header.data() + 4);
    if (length == 0 || length == UINT32_MAX) return false;
    end += header.size() + length;
  }
  return end > size;
}

void DroppedFrames::watch(GstElement* decoder) {
  const auto note = [](GstPad* pad, GstPadProbeInfo* info, gpointer dropped) {
    auto& self = *static_cast<DroppedFrames*>(dropped);
    const auto* buffer = static_cast<const GstBuffer*>(info->data);
    if (GST_BUFFER_PTS_IS_VALID(buffer))
      GST_PAD_IS_SINK(pad) ? self.note_input(pad, buffer) : self.note_output(pad, buffer);
    return GST_PAD_PROBE_OK;
  };
  for (const GList* pads : {decoder->sinkpads, decoder->srcpads})
    gst_pad_add_probe(static_cast<GstPad*>(pads->data), GST_PAD_PROBE_TYPE_BUFFER, note, this,
                      nullptr);
}

bool DroppedFrames::any() const {
  const std::lock_guard lock(mutex_);
  return any_;
}

void DroppedFrames::note_input(GstPad* pad, const GstBuffer* packet) {
  // Other codecs have frames that are never shown.
  if (!is_among(media_type(pad), "video/x-h264 video/x-h265")) return;
  const std::lock_guard lock(mutex_);
  waiting_.insert(packet->pts);
}

void DroppedFrames::note_output(GstPad* pad, const GstBuffer* picture) {
  const std::lock_guard lock(mutex_);
  const bool lasts = GST_BUFFER_DURATION_IS_VALID(picture);
  if (lasts && GST_CLOCK_TIME_IS_VALID(due_)) {
    const GstClockTime slack = std::min(due_, picture->duration / 4);
    const auto next = waiting_.lower_bound(due_ - slack);
    any_ = any_ || (next != waiting_.end() && *next + slack < picture->pts && is_progressive(pad));
  }
  waiting_.erase(waiting_.begin(), waiting_.upper_bound(picture->pts));
  due_ = lasts ? picture->pts + picture->duration : GST_CLOCK_TIME_NONE;
}

}  // namespace edgert::runner
