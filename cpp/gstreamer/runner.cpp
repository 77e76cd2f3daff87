#include "runner.h"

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

Runner::Runner(GstElement* element, Work work, Policy policy)
    : element_(element),
      work_(std::move(work)),
      stream_(work_.task, stream_options(element, policy)),
      reader_([this] { read_results(); }) {}

Runner::~Runner() {
  stream_.close();
  reader_.join();
}

bool Runner::submit(GstBuffer* buffer, const GstVideoInfo& info, const Tags& tags,
                    std::optional<double> timestamp) {
  std::optional<Frame> frame;
  try {
    frame = map_buffer(buffer, info, tags, timestamp);
  } catch (const InvalidInput&) {  // USB cameras deliver a short buffer now and then.
    ++unreadable_;
    warn_once();
    return true;
  }
  {
    const std::lock_guard lock(mutex_);
    if (failed_) return false;
    unposted_[submitted_++] = GST_BUFFER_PTS(buffer);
  }
  try {
    stream_.submit(*frame);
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
    while (const std::optional<Result> result = stream_.next()) post_result(*result);
  } catch (...) {
    post_exception(element_);
    stream_.close();
    const std::lock_guard lock(mutex_);
    failed_ = true;
    changed_.notify_all();
  }
}

void Runner::post_result(const Result& result) {
  std::unique_lock lock(mutex_);
  const GstClockTime pts = result.silent ? GST_CLOCK_TIME_NONE : unposted_.at(result.index);
  lock.unlock();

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

  lock.lock();
  unposted_.erase(unposted_.begin(), unposted_.lower_bound(result.index + (result.silent ? 0 : 1)));
  changed_.notify_all();
}

void Runner::post(Message message) {
  gst_element_post_message(element_,
                           gst_message_new_element(GST_OBJECT(element_), message.release()));
}

void Runner::warn_once() {
  if (!warned_.test_and_set()) post_exception(element_, GST_MESSAGE_WARNING);
}

}  // namespace edgert::gstreamer
