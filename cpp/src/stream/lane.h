#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <thread>
#include <vector>

#include "stream/job.h"
#include "stream/pacing.h"
#include "stream/ready_flag.h"
#include "stream/silence.h"
#include "stream/stage_times.h"
#include "stream/timeline.h"

namespace edgert::streaming {

// When a stage ran, in monotonic_seconds().
struct Span {
  std::string stage;
  double start = 0;
  double end = 0;

  static Span just_ended(std::string_view stage, double seconds) {
    const double now = monotonic_seconds();
    return {std::string(stage), now - seconds, now};
  }
};

// One stream's frames and counts: waiting, then running, then unread. It never blocks, and its
// scheduler's mutex guards it.
//
// Frames and values are only ever destroyed with that mutex released, since their owners' release
// callbacks are user code that may call the stream. So whatever drops a job moves it to `dropped`.
class Lane {
 public:
  Lane(std::shared_ptr<Task> given, const StreamOptions& options, int batch,
       std::shared_ptr<Timeline> timeline);

  // These need no lock.
  std::size_t batch() const { return batch_; }
  bool traced() const { return timeline_ != nullptr; }
  void trace_work(Span span, std::int64_t frame) const;  // Only if traced().
  void log_failure(const Job& job);
  void run_step(Job& job);  // For a job from claim_step().

  // Submitting. Room is reserved first, because the pixels are read without the lock.
  bool has_room() const;
  void reserve();  // Throws if input has ended.
  // Takes the one job in `jobs`, and leaves there whatever that drops. Returns its index.
  std::int64_t submit(Jobs& jobs);
  void finish();
  // Ends input and drops everything but the running jobs, which are dropped as they complete.
  void close(Jobs& dropped);

  // Queues a silent job, if one is due. Returns when to call this again, unless a frame comes
  // first.
  std::optional<double> check_silence(double now);

  // Working. A worker enters, starts one job or a batch, completes them, takes the ordered steps
  // that are then due, and leaves once it has destroyed what they dropped.
  bool can_enter(double now) const;
  bool can_start() const;
  void enter() { visitors_.push_back(std::this_thread::get_id()); }
  Job& start(double now);
  void complete(Job& job, Jobs& dropped);
  Job* claim_step();  // Null unless the oldest running job waits for just that.
  void complete_step(Job& job, Jobs& dropped);
  void leave();
  bool has_visitors() const { return !visitors_.empty(); }
  bool is_visitor() const;  // The calling thread.

  // Reading.
  bool readable() const { return !unread_.empty() || drained(); }
  bool unread_is_full() const { return unread_.size() >= max_results_; }
  // Moves the next result, if there is one, to `read`. Throws the error that ended the stream.
  void read(Jobs& read);
  bool done() const { return drained() && (!fatal_ || fatal_reported_); }
  int descriptor() { return ready_.descriptor(); }
  StreamStats stats() const;
  void add_time(std::string_view stage, double seconds);

  std::shared_ptr<Task> task;  // Null once closed.
  SilenceClock silence;
  std::condition_variable reader_wakes;
  std::condition_variable submitter_wakes;
  std::condition_variable closer_wakes;

 private:
  bool drained() const;
  void announce();
  void record_times(const Job& job);
  void deliver_complete(Jobs& dropped);
  void stop(Jobs& dropped);
  void drop_first(Jobs& from, Jobs& to);
  void deliver_first(Jobs& dropped);
  void count_failures(const Result& result);
  void carry_over(Jobs& dropped);

  const bool lossless_;
  const std::size_t max_waiting_;
  const std::size_t max_results_;
  const std::optional<int> max_failures_;
  const std::size_t overlap_;
  const std::size_t batch_;
  const Task::OrderedStep step_;
  const std::shared_ptr<const StreamLabel> label_;
  const std::shared_ptr<Timeline> timeline_;
  std::atomic<std::int64_t> failures_ = 0;

  std::size_t reserved_ = 0;
  Jobs waiting_;
  Jobs running_;
  Jobs unread_;
  Jobs carried_;  // A dropped value, while only failed frames have followed it.
  std::vector<std::thread::id> visitors_;
  std::int64_t next_index_ = 0;
  std::int64_t failures_in_a_row_ = 0;
  StreamStats counts_;
  StageTimes times_;
  Pacing pacing_;
  ReadyFlag ready_;
  std::exception_ptr fatal_;
  bool fatal_reported_ = false;
  bool finished_ = false;
  bool stopped_ = false;
};

// The task's overlap(). Throws InvalidInput if that is out of range, or the task is null.
int checked_overlap(const Task* task);

}  // namespace edgert::streaming
