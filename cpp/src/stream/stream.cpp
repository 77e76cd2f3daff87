#include "edgert/stream.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <utility>

#include "base/text.h"
#include "edgert/error.h"
#include "stream/scheduler.h"

namespace edgert {

EDGERT_ENUM_NAMES(Policy, "policy", "latest", "all")

namespace {

using streaming::Job;
using streaming::Jobs;
using streaming::Lane;
using streaming::Span;

constexpr double kForever = std::numeric_limits<double>::infinity();

void check_timeout(double timeout) {
  if (!(timeout >= 0)) {
    throw InvalidInput(
        concat("stream: the timeout is ", timeout, ", but it must be 0 or more seconds"));
  }
}

// Returns ready(), as soon as it holds or `timeout` seconds have passed.
template <typename Ready>
bool wait(std::unique_lock<std::mutex>& lock, std::condition_variable& wakes, double timeout,
          const std::function<void()>& while_blocked, const Ready& ready) {
  const double slice = while_blocked ? 0.05 : 3600;
  const double deadline = monotonic_seconds() + timeout;
  while (!ready()) {
    const double left = deadline - monotonic_seconds();
    if (left <= 0) return false;
    if (wakes.wait_for(lock, std::chrono::duration<double>(std::min(left, slice)), ready)) break;
    if (!while_blocked) continue;
    lock.unlock();
    while_blocked();
    lock.lock();
  }
  return true;
}

}  // namespace

// The calls that may wait. The frames themselves are in the lane.
class Stream::Impl {
 public:
  Impl(std::shared_ptr<Task> task, const StreamOptions& options)
      : task_(std::move(task)),
        keep_frames_(options.keep_frames),
        while_blocked_(options.while_blocked),
        workers_(options.workers
                     ? options.workers
                     : std::make_shared<Workers>(streaming::checked_overlap(task_.get()))),
        scheduler_(workers_->scheduler_),
        lane_(std::make_shared<Lane>(task_, options, workers_->batch(),
                                     options.trace ? options.trace->timeline_ : nullptr)) {
    const auto lock = scheduler_->lock();
    scheduler_->add(lane_);
  }

  std::int64_t submit(const Frame& frame, const SubmitOptions& options) {
    Jobs jobs(1);
    Job& job = jobs.front();
    job.captured = options.captured.value_or(monotonic_seconds());
    if (!std::isfinite(job.captured)) {
      throw InvalidInput(concat("stream: captured is ", job.captured, ", but it must be finite"));
    }
    job.keep_frame = keep_frames_;
    job.has_own_time = frame.timestamp() || options.captured;
    job.result.timestamp = frame.timestamp().value_or(job.captured);
    // The frame has no index until its pixels have been read, so these stages are traced later.
    std::vector<Span> early;
    if (lane_->traced()) {
      job.context.observer = [&early](std::string_view stage, double seconds) {
        early.push_back(Span::just_ended(stage, seconds));
      };
    }
    reserve_room(options.timeout);
    job.attempt([&] { take_pixels(frame, job); });
    if (lane_->traced()) {
      job.context.observer = [&lane = *lane_, &job](std::string_view stage, double seconds) {
        lane.trace_work(Span::just_ended(stage, seconds), job.result.index);
      };
    }
    job.queued = monotonic_seconds();

    const auto lock = scheduler_->lock();
    const std::int64_t index = lane_->submit(jobs);
    scheduler_->offer(*lane_);
    for (Span& span : early) lane_->trace_work(std::move(span), index);
    return index;
  }

  std::optional<Result> poll(double timeout) {
    check_timeout(timeout);
    Jobs read;
    auto lock = scheduler_->lock();
    reader_ = std::this_thread::get_id();
    wait(lock, lane_->reader_wakes, timeout, while_blocked_, [&] { return lane_->readable(); });
    lane_->read(read);
    if (read.empty()) return std::nullopt;
    scheduler_->offer(*lane_);
    lock.unlock();
    return std::move(read.front().result);
  }

  bool close(double timeout) {
    check_timeout(timeout);
    if (scheduler_->forked()) return true;
    // Destroyed after the lock is released. If these are the last workers, that joins them.
    std::shared_ptr<Workers> workers;
    Jobs dropped;
    auto lock = scheduler_->lock();
    lane_->close(dropped);
    scheduler_->remove(lane_);
    lane_->task.reset();
    if (lane_->is_visitor()) return true;
    if (!wait(lock, lane_->closer_wakes, timeout, nullptr, [&] { return !lane_->has_visitors(); }))
      return false;
    workers.swap(workers_);
    return true;
  }

  void watch_silence() {
    const auto lock = scheduler_->lock();
    lane_->silence.watch(monotonic_seconds());
    scheduler_->wake_all();
  }

  bool forked() const { return scheduler_->forked(); }

  // Returns use(lane), under the lock.
  template <typename Use>
  auto with_lane(const Use& use) {
    const auto lock = scheduler_->lock();
    return use(*lane_);
  }

 private:
  void reserve_room(std::optional<double> timeout) {
    // A thread that both submits and reads would otherwise wait for itself for ever.
    constexpr double kSecondsBeforeRefusing = 5;
    if (timeout) check_timeout(*timeout);
    auto lock = scheduler_->lock();
    while (!wait(lock, lane_->submitter_wakes, timeout.value_or(kSecondsBeforeRefusing),
                 while_blocked_, [&] { return lane_->has_room(); })) {
      if (timeout) throw Timeout(concat("stream: no room for the frame within ", *timeout, " s"));
      if (lane_->unread_is_full() && (!reader_ || reader_ == std::this_thread::get_id())) {
        throw Timeout(
            "stream: max_results results are unread and no other thread reads them; "
            "poll() between submissions, or raise max_results");
      }
    }
    lane_->reserve();
  }

  void take_pixels(const Frame& frame, Job& job) {
    FrameOptions options = frame.options();
    options.timestamp = job.result.timestamp;
    const Frame stamped = frame.with_options(std::move(options));
    // A frame's place in a batch is not known yet, so it cannot be prepared.
    if (!frame.has_owner() && !keep_frames_ && lane_->batch() == 1)
      job.remainder = task_->prepare(stamped, job.context);
    if (job.remainder) return;
    job.result.frame =
        frame.has_owner() ? stamped : job.context.timed("copy", [&] { return stamped.copy(); });
  }

  const std::shared_ptr<Task> task_;
  const bool keep_frames_;
  const std::function<void()> while_blocked_;
  std::shared_ptr<Workers> workers_;  // Null once closed.
  const std::shared_ptr<streaming::Scheduler> scheduler_;
  const std::shared_ptr<Lane> lane_;
  std::optional<std::thread::id> reader_;  // The thread that polled last.
};

Stream::Stream(std::shared_ptr<Task> task, const StreamOptions& options)
    : impl_(std::make_unique<Impl>(std::move(task), options)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): close() throws only for a bad timeout.
Stream::~Stream() {
  close();
  // A forked child would wait for the parent's threads to leave the condition variables.
  if (impl_->forked()) [[maybe_unused]]
    const Impl* abandoned = impl_.release();
}

std::int64_t Stream::submit(const Frame& frame, const SubmitOptions& options) {
  return impl_->submit(frame, options);
}

std::optional<Result> Stream::poll(double timeout) { return impl_->poll(timeout); }
std::optional<Result> Stream::next() { return impl_->poll(kForever); }
void Stream::close() { impl_->close(kForever); }
bool Stream::close(double timeout) { return impl_->close(timeout); }
int Stream::fileno() { return impl_->with_lane(std::mem_fn(&Lane::descriptor)); }
void Stream::finish() { impl_->with_lane(std::mem_fn(&Lane::finish)); }
bool Stream::done() const { return impl_->with_lane(std::mem_fn(&Lane::done)); }
StreamStats Stream::stats() const { return impl_->with_lane(std::mem_fn(&Lane::stats)); }

void Stream::watch_silence() { impl_->watch_silence(); }

void Stream::ignore_silence() {
  impl_->with_lane([](Lane& lane) { lane.silence.ignore(); });
}

void Stream::add_time(std::string_view stage, double seconds) {
  impl_->with_lane([&](Lane& lane) { lane.add_time(stage, seconds); });
}

}  // namespace edgert
