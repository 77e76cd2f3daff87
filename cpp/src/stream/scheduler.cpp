#include "stream/scheduler.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <system_error>

#include "base/counts.h"
#include "edgert/workers.h"

namespace edgert {
namespace streaming {

void Scheduler::start() {
  try {
    for (int i = 0; i < threads; ++i) {
      running_.emplace_back([self = shared_from_this()] { self->work(); });
    }
  } catch (const std::system_error& error) {
    stop();
    throw Error(concat("stream: cannot start a worker thread: ", error.what()));
  }
}

void Scheduler::stop() {
  // A forked child has no threads to wait for, and their shares keep this from being freed.
  if (forked()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_arrived_.notify_all();
  for (std::thread& thread : running_) {
    thread.get_id() == std::this_thread::get_id() ? thread.detach() : thread.join();
  }
}

std::unique_lock<std::mutex> Scheduler::lock() {
  if (forked()) throw Error("this stream's workers were left behind by fork(); make new ones");
  return std::unique_lock(mutex_);
}

void Scheduler::offer(const Lane& lane) {
  if (lane.can_enter(monotonic_seconds())) work_arrived_.notify_one();
}

void Scheduler::work() {
  pthread_setname_np(pthread_self(), "edgert-worker");
  Turn turn;
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const std::optional<double> idle_seconds = check_silences();
    if (begin(turn)) {
      run(turn, lock);
    } else if (idle_seconds) {
      work_arrived_.wait_for(lock, std::chrono::duration<double>(*idle_seconds));
    } else {
      work_arrived_.wait(lock);
    }
  }
}

std::optional<double> Scheduler::check_silences() {
  constexpr double kLongestWait = 3600;
  const double now = monotonic_seconds();
  std::optional<double> seconds;
  for (const std::shared_ptr<Lane>& lane : lanes_) {
    if (const std::optional<double> due = lane->check_silence(now))
      seconds = std::min(seconds.value_or(kLongestWait), *due - now);
  }
  return seconds;
}

Scheduler::Lanes::iterator Scheduler::next_lane(double now, const Task* task) {
  return std::find_if(lanes_.begin(), lanes_.end(), [&](const std::shared_ptr<Lane>& lane) {
    if (task != nullptr && lane->task.get() != task) return false;
    return lane->is_visitor() ? lane->can_start() : lane->can_enter(now);
  });
}

bool Scheduler::begin(Turn& turn) {
  const double now = monotonic_seconds();
  auto next = next_lane(now);
  if (next == lanes_.end()) return false;
  turn.task = (*next)->task;
  const std::size_t most = (*next)->batch();
  while (next != lanes_.end()) {
    Lane& lane = **next;
    if (!lane.is_visitor()) {
      lane.enter();
      turn.entered.push_back(*next);
    }
    turn.jobs.push_back(&lane.start(now));
    turn.lanes.push_back(&lane);
    lanes_.splice(lanes_.end(), lanes_, next);
    next = turn.jobs.size() < most ? next_lane(now, turn.task.get()) : lanes_.end();
  }
  // The end of one turn can free work for several threads, so each wakes the next.
  if (threads > 1 && next_lane(now) != lanes_.end()) work_arrived_.notify_one();
  return true;
}

void Scheduler::run(Turn& turn, std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  run_jobs(*turn.task, turn.jobs);
  for (std::size_t i = 0; i < turn.jobs.size(); ++i) {
    if (turn.jobs[i]->result.error) turn.lanes[i]->log_failure(*turn.jobs[i]);
  }
  Jobs dropped;
  lock.lock();
  for (std::size_t i = 0; i < turn.jobs.size(); ++i)
    turn.lanes[i]->complete(*turn.jobs[i], dropped);
  for (const std::shared_ptr<Lane>& lane : turn.entered) {
    while (Job* job = lane->claim_step()) {
      lock.unlock();
      lane->run_step(*job);
      lock.lock();
      lane->complete_step(*job, dropped);
    }
  }
  lock.unlock();
  dropped.clear();
  turn.task.reset();
  lock.lock();
  for (const std::shared_ptr<Lane>& lane : turn.entered) lane->leave();
  turn.entered.clear();
  turn.jobs.clear();
  turn.lanes.clear();
}

}  // namespace streaming

Workers::Workers(int threads, int batch)
    : scheduler_(
          std::make_shared<streaming::Scheduler>(checked_count("workers: threads", threads, 1024),
                                                 checked_count("workers: batch", batch, 1024))) {
  scheduler_->start();
}

Workers::~Workers() { scheduler_->stop(); }

int Workers::threads() const { return scheduler_->threads; }
int Workers::batch() const { return scheduler_->batch; }

}  // namespace edgert
