#pragma once

#include <gst/video/video.h>

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "outlet.h"
#include "tags.h"
#include "tasks.h"

namespace edgert::gstreamer {

// Posts the exception being handled on the element's bus, as an error or a warning.
void post_exception(GstElement* element, GstMessageType type = GST_MESSAGE_ERROR);

// `unreadable` counts the buffers that never became frames.
Message stats_message(StreamStats stats, std::int64_t unreadable);

// A Stream, and the thread that posts its results on the bus and sends held buffers on.
class Runner {
 public:
  // Frames that wait for the task. Each is a buffer that the source cannot fill meanwhile.
  static constexpr int kWaiting = 1;

  Runner(GstElement* element, Work work, Policy policy, bool live);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  // These are for the pipeline's streaming thread. False: an error has been posted.
  // For a frame whose buffer does not go downstream as such.
  bool submit(GstBuffer* buffer, const GstVideoInfo& info, const Tags& tags,
              std::optional<double> timestamp);
  // For one that does. If holds_buffers(), it may take `buffer`, which then follows with its
  // answer. Otherwise `buffer` gets the latest answer, and is the caller's to send on.
  bool submit_and_annotate(Buffer& buffer, const GstVideoInfo& info, const Tags& tags,
                           std::optional<double> timestamp);
  // Waits until every buffer has been let go and every result posted.
  bool drain();

  bool holds_buffers() const { return holds_buffers_; }
  Outlet& outlet() { return outlet_; }

  // For a live source, while frames are to be expected.
  void watch_silence() { stream_.watch_silence(); }
  void ignore_silence() { stream_.ignore_silence(); }

  void post_stats() { post(stats()); }
  Message stats() const { return stats_message(stream_.stats(), unreadable_); }

 private:
  // Counts and reports a buffer that cannot be read.
  std::optional<Frame> read(GstBuffer* buffer, const GstVideoInfo& info, const Tags& tags,
                            std::optional<double> timestamp);
  bool enqueue(const Frame& frame, PendingFrame pending);
  void read_results();
  void finish(const Result& result);
  void post_result(const Result& result, GstClockTime pts);
  void post(Message message);
  // Posts the exception being handled, the first time. The statistics count the rest.
  void warn_once();

  GstElement* const element_;
  const Work work_;
  const bool holds_buffers_;
  Outlet outlet_;
  Stream stream_;
  std::int64_t submitted_ = 0;
  std::atomic<std::int64_t> unreadable_ = 0;
  std::atomic_flag warned_ = ATOMIC_FLAG_INIT;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::int64_t, PendingFrame> unposted_;  // By index.
  bool failed_ = false;
  std::thread reader_;
};

}  // namespace edgert::gstreamer
