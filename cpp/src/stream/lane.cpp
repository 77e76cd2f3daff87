#include "stream/lane.h"

#include <algorithm>
#include <utility>

#include "base/counts.h"
#include "edgert/log.h"

namespace edgert::streaming {
namespace {

constexpr int kLongestQueue = 65536;

std::shared_ptr<const StreamLabel> make_label(const std::string& name) {
  static std::atomic<std::int64_t> made = 0;
  const std::int64_t number = ++made;
  return std::make_shared<StreamLabel>(
      StreamLabel{number, name.empty() ? concat("stream ", number) : name});
}

void move_first(Jobs& from, Jobs& to) { to.splice(to.end(), from, from.begin()); }

bool is_frame(const Job& job) { return !job.result.silent; }

bool has_value(const Job& job) { return !job.result.error; }

std::optional<int> checked_failures(std::optional<int> count) {
  if (count) checked_count("stream: max_failures", *count, 1'000'000'000);
  return count;
}

bool is_power_of_ten(std::int64_t number) {
  while (number % 10 == 0) number /= 10;
  return number == 1;
}

}  // namespace

int checked_overlap(const Task* task) {
  if (task == nullptr) throw InvalidInput("stream: the task is null");
  return checked_count("stream: the task's overlap()", task->overlap(), 1024);
}

Lane::Lane(std::shared_ptr<Task> given, const StreamOptions& options, int batch,
           std::shared_ptr<Timeline> timeline)
    : task(std::move(given)),
      lossless_(options.policy == Policy::kAll),
      max_waiting_(checked_count("stream: max_waiting",
                                 options.max_waiting.value_or(lossless_ ? std::max(4, batch) : 1),
                                 kLongestQueue)),
      max_results_(checked_count("stream: max_results",
                                 options.max_results.value_or(lossless_ ? 64 : 8), kLongestQueue)),
      max_failures_(checked_failures(options.max_failures)),
      overlap_(checked_overlap(task.get())),
      batch_(batch == 1 ? 1 : std::clamp(task->max_batch(), 1, batch)),
      step_(task->ordered_step()),
      label_(make_label(options.name)),
      timeline_(std::move(timeline)) {}

void Lane::trace_work(Span span, std::int64_t frame) const {
  timeline_->add(
      {label_, std::move(span.stage), Timeline::Kind::kWork, frame, span.start, span.end});
}

void Lane::log_failure(const Job& job) {
  // A task that fails on every frame for months must not fill a disk.
  const std::int64_t failures = ++failures_;
  if (!job.lost_device && !is_power_of_ten(failures)) return;
  write_log(job.lost_device ? LogLevel::kError : LogLevel::kWarning,
            concat(label_->name, ": frame ", job.result.index, " failed (", failures,
                   " so far): ", message_of(job.result.error)));
}

bool Lane::has_room() const {
  return finished_ || !lossless_ || waiting_.size() + reserved_ < max_waiting_;
}

void Lane::reserve() {
  if (fatal_) std::rethrow_exception(fatal_);
  if (finished_) throw Error("stream: cannot submit after finish() or close()");
  ++reserved_;
}

std::int64_t Lane::submit(Jobs& jobs) {
  --reserved_;
  const std::int64_t index = jobs.front().result.index = counts_.submitted++;
  move_first(jobs, waiting_);
  if (stopped_ || waiting_.size() > max_waiting_) drop_first(waiting_, jobs);
  announce();
  return index;
}

void Lane::finish() {
  finished_ = true;
  submitter_wakes.notify_all();
  announce();
}

void Lane::close(Jobs& dropped) {
  while (!unread_.empty()) drop_first(unread_, dropped);
  stop(dropped);
}

std::optional<double> Lane::check_silence(double now) {
  const bool idle = reserved_ == 0 && waiting_.empty() && running_.empty();
  if (!silence.watching() || finished_ || !idle) return std::nullopt;
  const std::optional<double> limit = task->silence_limit();
  if (!limit) return std::nullopt;
  if (now >= silence.due(*limit)) {
    Job& job = waiting_.emplace_back();
    job.result.silent = true;
    job.result.index = counts_.submitted;
    job.result.timestamp = silence.tick(now);
    job.captured = job.queued = now;
  }
  return silence.due(*limit);
}

bool Lane::can_start() const {
  // Complete jobs that wait for an earlier one count too, or they could pile up behind it.
  return !waiting_.empty() && running_.size() < overlap_ * batch_ &&
         (!lossless_ || running_.size() + unread_.size() < max_results_);
}

bool Lane::can_enter(double now) const {
  return can_start() && visitors_.size() < overlap_ &&
         (lossless_ || running_.empty() || pacing_.allows_overlap(now));
}

Job& Lane::start(double now) {
  Job& job = waiting_.front();
  job.started = now;
  if (!job.result.silent) {
    silence.note_frame(job.result.timestamp, now);
    const bool joins_batch = !running_.empty() && running_.back().started == now;
    job.gap = joins_batch ? running_.back().gap : pacing_.start(now, !running_.empty());
  }
  move_first(waiting_, running_);
  submitter_wakes.notify_one();
  return job;
}

void Lane::complete(Job& job, Jobs& dropped) {
  job.complete = true;
  if (is_frame(job)) {
    pacing_.finish(job.gap, job.finished - job.started);
    if (step_ && has_value(job)) job.step = Job::Step::kDue;
    if (job.step == Job::Step::kNone) record_times(job);
  }
  deliver_complete(dropped);
}

Job* Lane::claim_step() {
  if (running_.empty() || running_.front().step != Job::Step::kDue) return nullptr;
  running_.front().step = Job::Step::kRunning;
  return &running_.front();
}

void Lane::run_step(Job& job) {
  Result& result = job.result;
  FramePlace place{result.index, std::nullopt};
  if (job.has_own_time) place.timestamp = result.timestamp;
  job.attempt([&] { step_(result.value, place, job.context); });
  result.latency = monotonic_seconds() - job.captured;
  if (result.error) log_failure(job);
}

void Lane::complete_step(Job& job, Jobs& dropped) {
  job.step = Job::Step::kNone;
  record_times(job);
  deliver_complete(dropped);
}

void Lane::deliver_complete(Jobs& dropped) {
  while (!running_.empty() && running_.front().complete &&
         running_.front().step == Job::Step::kNone)
    deliver_first(dropped);
  announce();
}

void Lane::record_times(const Job& job) {
  for (const auto& [stage, seconds] : job.context.stages) times_.add(stage, seconds);
  times_.add("queue", job.started - job.queued);
  times_.add("latency", job.result.latency);
  if (timeline_) {
    timeline_->add(
        {label_, "queue", Timeline::Kind::kWait, job.result.index, job.queued, job.started});
  }
}

bool Lane::is_visitor() const {
  return std::count(visitors_.begin(), visitors_.end(), std::this_thread::get_id()) != 0;
}

void Lane::leave() {
  visitors_.erase(std::find(visitors_.begin(), visitors_.end(), std::this_thread::get_id()));
  closer_wakes.notify_all();
}

void Lane::read(Jobs& read) {
  if (unread_.empty()) {
    if (fatal_ && !std::exchange(fatal_reported_, true)) std::rethrow_exception(fatal_);
    return;
  }
  Result& result = unread_.front().result;
  if (!result.silent) {
    ++(result.error ? counts_.failed : counts_.processed);
    result.dropped = result.index - std::exchange(next_index_, result.index + 1);
  }
  move_first(unread_, read);
  announce();
}

StreamStats Lane::stats() const {
  StreamStats stats = counts_;
  for (const Jobs* jobs : {&waiting_, &running_, &unread_})
    stats.in_flight += std::count_if(jobs->begin(), jobs->end(), is_frame);
  stats.stages = times_.summary();
  return stats;
}

void Lane::add_time(std::string_view stage, double seconds) {
  times_.add(stage, seconds);
  if (traced()) trace_work(Span::just_ended(stage, seconds), -1);
}

bool Lane::drained() const {
  return finished_ && reserved_ == 0 && waiting_.empty() && running_.empty() && unread_.empty();
}

void Lane::announce() {
  ready_.set(readable());
  if (readable()) reader_wakes.notify_all();
}

void Lane::stop(Jobs& dropped) {
  stopped_ = true;
  while (!waiting_.empty()) drop_first(waiting_, dropped);
  dropped.splice(dropped.end(), carried_);
  finish();
}

void Lane::drop_first(Jobs& from, Jobs& to) {
  if (is_frame(from.front())) ++counts_.dropped;
  if (is_frame(from.front()) && timeline_) {
    const double now = monotonic_seconds();
    timeline_->add(
        {label_, "dropped", Timeline::Kind::kMoment, from.front().result.index, now, now});
  }
  move_first(from, to);
}

void Lane::deliver_first(Jobs& dropped) {
  if (stopped_) {
    drop_first(running_, dropped);
  } else if (running_.front().lost_device) {
    fatal_ = running_.front().result.error;
    if (is_frame(running_.front())) ++counts_.failed;
    move_first(running_, dropped);
    stop(dropped);
  } else {
    count_failures(running_.front().result);
    move_first(running_, unread_);
    carry_over(dropped);
    if (unread_.size() > max_results_) {
      drop_first(unread_, has_value(unread_.front()) ? carried_ : dropped);
      carry_over(dropped);
    }
    if (fatal_) stop(dropped);
  }
}

void Lane::count_failures(const Result& result) {
  if (result.silent) return;
  failures_in_a_row_ = result.error ? failures_in_a_row_ + 1 : 0;
  if (failures_in_a_row_ != max_failures_) return;
  fatal_ = std::make_exception_ptr(
      Error(concat(label_->name, " has ended, because ", failures_in_a_row_,
                   " frames in a row failed. The last: ", message_of(result.error))));
}

void Lane::carry_over(Jobs& dropped) {
  if (carried_.empty()) return;
  const auto next = std::find_if(unread_.begin(), unread_.end(), has_value);
  if (next == unread_.end()) return;
  try {
    task->carry_over(carried_.front().result.value, next->result.value);
  } catch (...) {
    next->result.error = std::current_exception();
  }
  move_first(carried_, dropped);
}

}  // namespace edgert::streaming
