// Keeps from the decoder every frame that rests on a lost packet.
#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <mutex>
#include <optional>

namespace edgert::runner {

// For one connection, which it must outlive.
class LossGuard {
 public:
  // A pad that gives RTP packets in order.
  void watch_packets(GstPad* pad);
  // The decoder's input. It gets nothing until a whole key frame, at the start and after a loss.
  void guard_decoder(GstPad* pad);

  // The frames that were held back for a loss since the last call.
  std::int64_t take_held_back();

 private:
  void note_packet(GstBuffer* packet);
  bool passes(const GstBuffer* frame);

  std::mutex mutex_;
  std::optional<std::uint16_t> number_;  // Of the latest packet, as is `time_`.
  GstClockTime time_ = 0;
  // The times of the packets on either side of a loss. Either's frame may lack a part.
  std::optional<GstClockTime> damaged_from_;
  GstClockTime damaged_until_ = 0;
  bool has_started_ = false;
  bool awaits_key_frame_ = true;
  std::int64_t held_back_ = 0;
};

}  // namespace edgert::runner
