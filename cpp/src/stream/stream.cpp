#include "edgert/stream.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <deque>
#include <limits>
#include <mutex>
#include <thread>
#include <utility>

#include "edgert/error.h"
#include "enum_names.h"
#include "stream/stage_times.h"
#include "text.h"

namespace edgert {

EDGERT_ENUM_NAMES(Policy, "policy", "latest", "all")

namespace {

constexpr double kForever = std::numeric_limits<double>::infinity();

std::size_t queue_limit(std::string_view name, std::optional<int> given, int otherwise) {
  constexpr int kLongestQueue = 65536;
  const int limit = given.value_or(otherwise);
  if (limit < 1 || limit > kLongestQueue) {
    throw InvalidInput(
        concat("stream: ", name, " is ", limit, ", but it must be 1 to ", kLongestQueue));
  }
  return limit;
}

void check_timeout(double timeout) {
  if (!(timeout >= 0)) {
    throw InvalidInput(
        concat("stream: the timeout is ", timeout, ", but it must be 0 or more seconds"));
  }
}

// A frame on its way to the task.
struct Job {
  Result result;
  TaskContext context;
  Task::Remainder remainder;
  double captured = 0;
  double queued = 0;
  bool lost_device = false;

  template <typename Work>
  void attempt(const Work& work) {
    try {
      work();
    } catch (const DeviceError&) {
      lost_device = true;
      result.error = std::current_exception();
    } catch (...) {
      result.error = std::current_exception();
    }
  }
};

}  // namespace

// Frames and values are only ever destroyed with the mutex released: their owners' release
// callbacks are user code, which may call back into the stream.
class Stream::Impl {
 public:
  Impl(std::shared_ptr<Task> task, const StreamOptions& options)
      : task_(std::move(task)),
        options_(options),
        lossless_(options.policy == Policy::kAll),
        max_waiting_(queue_limit("max_waiting", options.max_waiting, lossless_ ? 4 : 1)),
        max_results_(queue_limit("max_results", options.max_results, lossless_ ? 64 : 8)) {
    if (!task_) throw InvalidInput("stream: the task is null");
  }

  // The worker shares ownership, so that a task may close or destroy its own stream.
  static void launch(const std::shared_ptr<Impl>& self) {
    const std::lock_guard lock(self->mutex_);
    self->worker_ = std::thread([self] { self->work(); });
    self->worker_id_ = self->worker_.get_id();
  }

  bool forked() const { return getpid() != process_; }

  std::int64_t submit(const Frame& frame, const SubmitOptions& options) {
    Job job;
    job.captured = options.captured.value_or(monotonic_seconds());
    if (!std::isfinite(job.captured)) {
      throw InvalidInput(concat("stream: captured is ", job.captured, ", but it must be finite"));
    }
    reserve_room(options.timeout);
    job.result.timestamp = frame.timestamp().value_or(job.captured);
    job.attempt([&] { take_pixels(frame, job); });
    job.queued = monotonic_seconds();

    std::optional<Job> evicted;
    const std::lock_guard lock(mutex_);
    --reserved_;
    const std::int64_t index = job.result.index = counts_.submitted++;
    if (stopped_) {
      ++counts_.dropped;
      reader_wakes_.notify_all();
      return index;
    }
    if (waiting_.size() >= max_waiting_) {
      evicted = std::move(waiting_.front());
      waiting_.pop_front();
      ++counts_.dropped;
    }
    waiting_.push_back(std::move(job));
    worker_wakes_.notify_one();
    return index;
  }

  std::optional<Result> poll(double timeout) {
    check_timeout(timeout);
    std::unique_lock lock = enter();
    reader_ = std::this_thread::get_id();
    wait(lock, reader_wakes_, timeout, [&] { return !results_.empty() || drained(); });
    if (results_.empty()) {
      if (fatal_ && !std::exchange(fatal_reported_, true)) std::rethrow_exception(fatal_);
      return std::nullopt;
    }
    Result result = std::move(results_.front());
    results_.pop_front();
    ++(result.error ? counts_.failed : counts_.processed);
    result.dropped = result.index - std::exchange(next_index_, result.index + 1);
    if (lossless_) worker_wakes_.notify_one();
    if (drained()) reader_wakes_.notify_all();
    return result;
  }

  void finish() {
    const std::unique_lock lock = enter();
    finished_ = true;
    wake_all();
  }

  void close() {
    std::deque<Job> unprocessed;
    std::deque<Result> unread;
    std::unique_lock lock(mutex_);
    stop(unprocessed);
    unread.swap(results_);
    counts_.dropped += static_cast<std::int64_t>(unread.size());
    std::thread worker = std::move(worker_);
    if (std::this_thread::get_id() == worker_id_) {
      if (worker.joinable()) worker.detach();
      return;
    }
    reader_wakes_.wait(lock, [&] { return worker_left_; });
    lock.unlock();
    if (worker.joinable()) worker.join();
  }

  bool done() {
    const std::unique_lock lock = enter();
    return drained() && (!fatal_ || fatal_reported_);
  }

  StreamStats stats() {
    const std::unique_lock lock = enter();
    StreamStats stats = counts_;
    stats.in_flight =
        static_cast<std::int64_t>(waiting_.size() + results_.size()) + (busy_ ? 1 : 0);
    stats.stages = times_.summary();
    return stats;
  }

  void add_time(std::string_view stage, double seconds) {
    const std::unique_lock lock = enter();
    times_.add(stage, seconds);
  }

 private:
  std::unique_lock<std::mutex> enter() {
    if (forked()) throw Error("this stream's worker was left behind by fork(); make a new stream");
    return std::unique_lock(mutex_);
  }

  bool drained() const {
    return finished_ && reserved_ == 0 && waiting_.empty() && !busy_ && results_.empty();
  }

  void wake_all() {
    worker_wakes_.notify_all();
    reader_wakes_.notify_all();
    submitter_wakes_.notify_all();
  }

  // Ends input and work. The caller destroys `unprocessed` once it has released the mutex.
  void stop(std::deque<Job>& unprocessed) {
    finished_ = stopped_ = true;
    unprocessed.swap(waiting_);
    counts_.dropped += static_cast<std::int64_t>(unprocessed.size());
    wake_all();
  }

  // Returns ready(), as soon as it holds or `timeout` seconds have passed.
  template <typename Ready>
  bool wait(std::unique_lock<std::mutex>& lock, std::condition_variable& wakes, double timeout,
            const Ready& ready) {
    const double slice = options_.while_blocked ? 0.05 : 3600;
    const double deadline = monotonic_seconds() + timeout;
    while (!ready()) {
      const double left = deadline - monotonic_seconds();
      if (left <= 0) return false;
      if (wakes.wait_for(lock, std::chrono::duration<double>(std::min(left, slice)), ready)) break;
      if (!options_.while_blocked) continue;
      lock.unlock();
      options_.while_blocked();
      lock.lock();
    }
    return true;
  }

  void reserve_room(std::optional<double> timeout) {
    // A thread that both submits and reads would otherwise wait for itself for ever.
    constexpr double kPatience = 5;
    if (timeout) check_timeout(*timeout);
    std::unique_lock lock = enter();
    const auto has_room = [&] {
      return finished_ || !lossless_ || waiting_.size() + reserved_ < max_waiting_;
    };
    while (!wait(lock, submitter_wakes_, timeout.value_or(kPatience), has_room)) {
      if (timeout) throw Timeout(concat("stream: no room for the frame within ", *timeout, " s"));
      if (results_.size() >= max_results_ && (!reader_ || reader_ == std::this_thread::get_id())) {
        throw Timeout(concat("stream: ", results_.size(),
                             " results are unread and no other thread reads them; "
                             "poll() between submissions, or raise max_results"));
      }
    }
    if (fatal_) std::rethrow_exception(fatal_);
    if (finished_) throw Error("stream: cannot submit after finish() or close()");
    ++reserved_;
  }

  void take_pixels(const Frame& frame, Job& job) {
    FrameOptions options = frame.options();
    options.timestamp = job.result.timestamp;
    const Frame stamped = frame.with_options(std::move(options));
    if (!frame.has_owner() && !options_.keep_frames)
      job.remainder = task_->prepare(stamped, job.context);
    if (job.remainder) return;
    job.result.frame =
        frame.has_owner() ? stamped : job.context.timed("copy", [&] { return stamped.copy(); });
  }

  void work() {
    std::unique_lock lock(mutex_);
    while (true) {
      worker_wakes_.wait(lock, [&] {
        const bool has_room = !lossless_ || results_.size() < max_results_;
        return stopped_ || (!waiting_.empty() && has_room);
      });
      if (stopped_) break;
      Job job = std::move(waiting_.front());
      waiting_.pop_front();
      busy_ = true;
      submitter_wakes_.notify_one();
      lock.unlock();
      process(std::move(job));
      lock.lock();
    }
    worker_left_ = true;
    reader_wakes_.notify_all();
  }

  void process(Job job) {
    Result& result = job.result;
    const double queue_seconds = monotonic_seconds() - job.queued;
    job.attempt([&] {
      if (result.error) return;
      result.value = job.remainder ? job.remainder(job.context)
                                   : task_->process(result.frame.value(), job.context);
    });
    result.latency = monotonic_seconds() - job.captured;
    result.transform = job.context.transform;
    job.remainder = nullptr;
    if (!options_.keep_frames) result.frame.reset();

    std::deque<Job> unprocessed;
    std::optional<Result> evicted;
    const std::lock_guard lock(mutex_);
    busy_ = false;
    for (const auto& [stage, seconds] : job.context.stages) times_.add(stage, seconds);
    times_.add("queue", queue_seconds);
    times_.add("latency", result.latency);
    if (stopped_) {
      ++counts_.dropped;
    } else if (job.lost_device) {
      fatal_ = result.error;
      ++counts_.failed;
      stop(unprocessed);
    } else {
      if (results_.size() >= max_results_) {
        evicted = std::move(results_.front());
        results_.pop_front();
        ++counts_.dropped;
      }
      results_.push_back(std::move(result));
    }
    reader_wakes_.notify_all();
  }

  const std::shared_ptr<Task> task_;
  const StreamOptions options_;
  const bool lossless_;
  const std::size_t max_waiting_;
  const std::size_t max_results_;
  const pid_t process_ = getpid();

  std::mutex mutex_;
  std::condition_variable worker_wakes_;
  std::condition_variable reader_wakes_;
  std::condition_variable submitter_wakes_;
  std::thread worker_;
  std::thread::id worker_id_;
  std::optional<std::thread::id> reader_;  // The thread that polled last.
  std::deque<Job> waiting_;
  std::deque<Result> results_;
  std::size_t reserved_ = 0;  // Places in `waiting_` for frames that submit() is still reading.
  std::int64_t next_index_ = 0;
  StreamStats counts_;
  StageTimes times_;
  std::exception_ptr fatal_;
  bool fatal_reported_ = false;
  bool busy_ = false;
  bool finished_ = false;
  bool stopped_ = false;
  bool worker_left_ = false;
};

Stream::Stream(std::shared_ptr<Task> task, const StreamOptions& options)
    : impl_(std::make_shared<Impl>(std::move(task), options)) {
  Impl::launch(impl_);
}

Stream::~Stream() { close(); }

std::int64_t Stream::submit(const Frame& frame, const SubmitOptions& options) {
  return impl_->submit(frame, options);
}

std::optional<Result> Stream::poll(double timeout) { return impl_->poll(timeout); }
std::optional<Result> Stream::next() { return impl_->poll(kForever); }
void Stream::finish() { impl_->finish(); }

void Stream::close() {
  // In a forked child there is no worker to wait for, and its share keeps the rest from being
  // freed.
  if (!impl_->forked()) impl_->close();
}

bool Stream::done() const { return impl_->done(); }
StreamStats Stream::stats() const { return impl_->stats(); }
void Stream::add_time(std::string_view stage, double seconds) { impl_->add_time(stage, seconds); }

}  // namespace edgert
