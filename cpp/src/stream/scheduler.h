#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "edgert/process.h"
#include "stream/lane.h"

namespace edgert::streaming {

// The threads behind Workers, and the order in which they serve their lanes. Each thread shares
// ownership, so that a task may destroy its own stream.
class Scheduler : public std::enable_shared_from_this<Scheduler> {
 public:
  Scheduler(int threads, int batch) : threads(threads), batch(batch) {}

  void start();
  // Ends the threads, and waits for all but the calling one.
  void stop();

  bool forked() const { return process_.forked(); }
  // Guards the scheduler and all its lanes. Throws Error in a forked child.
  std::unique_lock<std::mutex> lock();

  // These need the lock.
  void add(std::shared_ptr<Lane> lane) { lanes_.push_back(std::move(lane)); }
  void remove(const std::shared_ptr<Lane>& lane) { lanes_.remove(lane); }
  // Wakes a thread, if `lane` has work for one.
  void offer(const Lane& lane);
  // Makes the idle threads look again at when a silence is due.
  void wake_all() { work_arrived_.notify_all(); }

  const int threads;
  const int batch;

 private:
  using Lanes = std::list<std::shared_ptr<Lane>>;

  // One call of a task.
  struct Turn {
    std::shared_ptr<Task> task;
    std::vector<std::shared_ptr<Lane>> entered;
    std::vector<Job*> jobs;
    std::vector<Lane*> lanes;  // One for each job.
  };

  void work();
  // Returns the seconds until the next lane's silence is due, if one is watched for.
  std::optional<double> check_silences();
  Lanes::iterator next_lane(double now, const Task* task = nullptr);
  bool begin(Turn& turn);
  static void run(Turn& turn, std::unique_lock<std::mutex>& lock);

  const ForkDetector process_;
  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::vector<std::thread> running_;
  Lanes lanes_;  // The one that was served longest ago comes first.
  bool stopping_ = false;
};

}  // namespace edgert::streaming
