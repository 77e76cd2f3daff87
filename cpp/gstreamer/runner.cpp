#include "runner.h"

#include <gst/base/gstbasetransform.h>

#include <utility>

#include "buffers.h"
#include "edgert/error.h"

namespace edgert::gstreamer {
namespace {

StreamOptions stream_options(GstElement* element, Policy policy) {
  StreamOptions options;
  options.policy = policy;
  options.max_waiting = Runner::kWaiting;
  options.max_results = 8;
  options.name = GST_OBJECT_NAME(element);
  return options;
}

std::pair<GQuark, int> current_error_code() {
  try {
    throw;
  } catch (const FileNotFound&) {
    return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND};
  } catch (const DeviceUnavailable&) {
    return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND};
  } catch (const DeviceError&) {
    return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED};
  } catch (const InvalidInput&) {
    return {GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_SETTINGS};
  } catch (...) {
    return {GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_FAILED};
  }
}

}  // namespace

void post_exception(GstElement* element, GstMessageType type) {
  const auto [domain, code] = current_error_code();
  const std::string text = message_of(std::current_exception());
  gst_element_message_full(element, type, domain, code, g_utf8_make_valid(text.c_str(), -1),
                           nullptr, __FILE__, GST_FUNCTION, __LINE__);
}

Message stats_message(StreamStats stats, std::int64_t unreadable) {
  stats.submitted += unreadable;
  stats.failed += unreadable;
  return to_message("edgert-stats", fields_of(stats, Form::kMessage));
}

Runner::Runner(GstElement* element, Work work, Policy policy, bool live)
    : element_(element),
      work_(std::move(work)),
      // A pad that is pulled from cannot push.
      holds_buffers_(work_.attach && policy == Policy::kAll &&
                     GST_PAD_MODE(GST_BASE_TRANSFORM_SRC_PAD(element)) == GST_PAD_MODE_PUSH),
      outlet_(element, work_.attach, live),
      stream_(work_.task, stream_options(element, policy)),
      reader_([this] { read_results(); }) {}

Runner::~Runner() {
  stream_.close();
  reader_.join();
}

std::optional<Frame> Runner::read(GstBuffer* buffer, const GstVideoInfo& info, const Tags& tags,
                                  std::optional<double> timestamp) {
  try {
    Frame frame = map_buffer(buffer, info, tags, timestamp);
    if (!work_.on_regions) return frame;
    const Transform placement = placement_of(buffer, info, tags);
    return work_.on_regions->with_regions(frame, read_regions(buffer, placement));
  } catch (const InvalidInput&) {  // USB cameras deliver a short buffer now and then.
    ++unreadable_;
    warn_once();
    return std::nullopt;
  }
}

bool Runner::submit(GstBuffer* buffer, const GstVideoInfo& info, const Tags& tags,
                    std::optional<double> timestamp) {
  const std::optional<Frame> frame = read(buffer, info, tags, timestamp);
  return !frame || enqueue(*frame, {GST_BUFFER_PTS(buffer), std::nullopt, nullptr});
}

bool Runner::submit_and_annotate(Buffer& buffer, const GstVideoInfo& info, const Tags& tags,
                                 std::optional<double> timestamp) {
  if (!work_.attach) return submit(buffer.get(), info, tags, timestamp);
  // Before it is mapped, which would make it read-only.
  if (!holds_buffers_) outlet_.attach_latest(buffer);
  const std::optional<Frame> frame = read(buffer.get(), info, tags, timestamp);
  if (!frame) return !holds_buffers_ || drain();  // It must not overtake those that are held.
  PendingFrame pending{GST_BUFFER_PTS(buffer.get()), placement_of(buffer.get(), info, tags),
                       nullptr};
  if (holds_buffers_) pending.held = std::move(buffer);
  return enqueue(*frame, std::move(pending));
}

bool Runner::enqueue(const Frame& frame, PendingFrame pending) {
  {
    // No more buffers than the source has been asked to spare.
    const std::size_t most_held = kWaiting + work_.task->overlap();
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return failed_ || !pending.held || unposted_.size() < most_held; });
    if (failed_) return false;
    unposted_[submitted_++] = std::move(pending);
  }
  try {
    stream_.submit(frame);
    return true;
  } catch (const Error&) {  // The stream has ended, and the reader is about to say why.
    return drain();
  }
}

bool Runner::drain() {
  // The newest frame is never the one that is dropped, so its result does come.
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return failed_ || unposted_.empty(); });
  return !failed_;
}

void Runner::read_results() {
  try {
    while (const std::optional<Result> result = stream_.next()) finish(*result);
  } catch (...) {
    post_exception(element_);
    stream_.close();
    const std::lock_guard lock(mutex_);
    failed_ = true;
    unposted_.clear();  // A source may be waiting for its buffers.
    changed_.notify_all();
  }
}

void Runner::finish(const Result& result) {
  std::unique_lock lock(mutex_);
  PendingFrame frame = result.silent ? PendingFrame() : std::move(unposted_.at(result.index));
  lock.unlock();
  post_result(result, frame.pts);
  outlet_.deliver(result, std::move(frame));
  lock.lock();
  unposted_.erase(unposted_.begin(), unposted_.lower_bound(result.index + (result.silent ? 0 : 1)));
  changed_.notify_all();
}

void Runner::post_result(const Result& result, GstClockTime pts) {
  Fields fields(Form::kMessage);
  add_fields(fields, result);
  std::vector<Message> others;
  try {
    if (result.error) std::rethrow_exception(result.error);
    others = work_.describe(result, fields);
  } catch (...) {
    add_error_field(fields, std::current_exception());
    warn_once();
  }
  Message message = to_message("edgert", fields.all());
  gst_structure_set(message.get(), "pts", G_TYPE_UINT64, pts, nullptr);
  post(std::move(message));
  for (Message& other : others) post(std::move(other));
}

void Runner::post(Message message) {
  gst_element_post_message(element_,
                           gst_message_new_element(GST_OBJECT(element_), message.release()));
}

void Runner::warn_once() {
  if (!warned_.test_and_set()) post_exception(element_, GST_MESSAGE_WARNING);
}

}  // namespace edgert::gstreamer
