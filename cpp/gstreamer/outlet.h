// How buffers leave the element with answers on them.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "buffers.h"
#include "tasks.h"

namespace edgert::gstreamer {

// What is remembered of a frame until its result comes.
struct PendingFrame {
  GstClockTime pts = GST_CLOCK_TIME_NONE;
  std::optional<Transform> placement;  // Unset if no buffer is to carry its answer.
  Buffer held;                         // Its own buffer, if that waits for the answer.
};

class Outlet {
 public:
  Outlet(GstElement* element, Work::Attach attach, bool live);

  // For the thread that reads results. Sends a held buffer downstream with its answer, and
  // otherwise keeps the answer for attach_latest().
  void deliver(const Result& result, PendingFrame frame);

  // For a buffer that does not wait.
  void attach_latest(Buffer& buffer);
  // What downstream last said against a held buffer, once.
  GstFlowReturn take_flow() { return flow_.exchange(GST_FLOW_OK); }
  // As for a seek or new caps, after which earlier answers mean nothing.
  void forget_latest();

  // For how long a live pipeline must allow a buffer to be held.
  GstClockTime latency() const { return latency_; }

 private:
  struct Latest {
    std::any value;
    Transform placement;
    GstClockTime pts;
  };

  void attach(Buffer& buffer, const std::any& value, const Transform& placement,
              GstClockTime pts) const;
  void allow_latency(double seconds);

  GstElement* const element_;
  const Work::Attach attach_;
  const bool live_;
  std::atomic<GstFlowReturn> flow_ = GST_FLOW_OK;
  std::atomic<GstClockTime> latency_ = 0;
  std::mutex mutex_;
  std::optional<Latest> latest_;
};

}  // namespace edgert::gstreamer
