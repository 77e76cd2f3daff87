#include "outlet.h"

#include <gst/base/gstbasetransform.h>

#include <utility>

namespace edgert::gstreamer {

Outlet::Outlet(GstElement* element, Work::Attach attach, bool live)
    : element_(element), attach_(std::move(attach)), live_(live) {}

void Outlet::deliver(const Result& result, PendingFrame frame) {
  if (!frame.placement) return;
  if (!frame.held) {
    const std::lock_guard lock(mutex_);
    latest_.reset();
    if (!result.error) latest_ = Latest{result.value, *frame.placement, frame.pts};
    return;
  }
  if (!result.error) attach(frame.held, result.value, *frame.placement, frame.pts);
  if (live_) allow_latency(result.latency);
  const GstFlowReturn flow =
      gst_pad_push(GST_BASE_TRANSFORM_SRC_PAD(element_), frame.held.release());
  if (flow != GST_FLOW_OK) flow_ = flow;
}

void Outlet::attach_latest(Buffer& buffer) {
  const std::lock_guard lock(mutex_);
  if (latest_) attach(buffer, latest_->value, latest_->placement, latest_->pts);
}

void Outlet::forget_latest() {
  const std::lock_guard lock(mutex_);
  latest_.reset();
}

void Outlet::attach(Buffer& buffer, const std::any& value, const Transform& placement,
                    GstClockTime pts) const {
  buffer.reset(gst_buffer_make_writable(buffer.release()));  // The pixels stay shared.
  Annotator annotator(buffer.get(), placement, pts);
  attach_(value, annotator);
  annotator.finish();
}

// A sink throws away what comes later than the pipeline has declared.
void Outlet::allow_latency(double seconds) {
  constexpr double kHeadroom = 1.5;  // So that the pipeline is seldom asked to reckon again.
  if (seconds * GST_SECOND <= static_cast<double>(latency_)) return;
  latency_ = static_cast<GstClockTime>(seconds * kHeadroom * GST_SECOND);
  gst_element_post_message(element_, gst_message_new_latency(GST_OBJECT(element_)));
}

}  // namespace edgert::gstreamer
