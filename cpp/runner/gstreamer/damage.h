// Damage in a file that GStreamer passes over in silence.
#pragma once

#include <gst/gst.h>

#include <mutex>
#include <set>
#include <string>

namespace edgert::runner {

// Whether an AVI file is shorter than its chunks say. One that was written to a pipe says nothing.
bool is_cut_avi(const std::string& path);

// Notices a frame of H.264 or HEVC that goes into a decoder, and leaves a hole in what comes out.
class DroppedFrames {
 public:
  // It must outlive `decoder`.
  void watch(GstElement* decoder);
  bool any() const;

 private:
  void note_input(GstPad* pad, const GstBuffer* packet);
  void note_output(GstPad* pad, const GstBuffer* picture);

  mutable std::mutex mutex_;
  std::set<GstClockTime> waiting_;
  GstClockTime due_ = GST_CLOCK_TIME_NONE;  // The end of the latest picture.
  bool any_ = false;
};

}  // namespace edgert::runner
