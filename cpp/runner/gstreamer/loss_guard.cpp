#include "loss_guard.h"

#include <algorithm>
#include <array>
#include <utility>

namespace edgert::runner {

void LossGuard::watch_packets(GstPad* pad) {
  const auto note = [](GstPad*, GstPadProbeInfo* info, gpointer guard) {
    static_cast<LossGuard*>(guard)->note_packet(static_cast<GstBuffer*>(info->data));
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, note, this, nullptr);
}

void LossGuard::guard_decoder(GstPad* pad) {
  const auto judge = [](GstPad*, GstPadProbeInfo* info, gpointer guard) {
    const bool passes = static_cast<LossGuard*>(guard)->passes(static_cast<GstBuffer*>(info->data));
    return passes ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
  };
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, judge, this, nullptr);
}

std::int64_t LossGuard::take_held_back() {
  const std::lock_guard lock(mutex_);
  return std::exchange(held_back_, 0);
}

void LossGuard::note_packet(GstBuffer* packet) {
  std::array<std::uint8_t, 2> field{};  // The sequence number, of RFC 3550.
  gst_buffer_extract(packet, 2, field.data(), field.size());
  const auto number = static_cast<std::uint16_t>(field[0] << 8 | field[1]);
  const std::lock_guard lock(mutex_);
  const GstClockTime time = GST_BUFFER_PTS_IS_VALID(packet) ? packet->pts : time_;
  if (number_ && number != static_cast<std::uint16_t>(*number_ + 1)) {
    damaged_from_ = std::min({damaged_from_.value_or(time), time_, time});
    damaged_until_ = std::max(time_, time);
  }
  number_ = number;
  time_ = time;
}

bool LossGuard::passes(const GstBuffer* frame) {
  const std::lock_guard lock(mutex_);
  const bool is_damaged = damaged_from_ && frame->pts >= *damaged_from_;
  const bool is_whole_key = !GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_DELTA_UNIT) &&
                            (!is_damaged || frame->pts > damaged_until_);
  if (is_whole_key && is_damaged) damaged_from_.reset();
  awaits_key_frame_ = !is_whole_key && (awaits_key_frame_ || is_damaged);
  has_started_ = has_started_ || is_whole_key;
  if (awaits_key_frame_ && has_started_) ++held_back_;
  return !awaits_key_frame_;
}

}  // namespace edgert::runner
