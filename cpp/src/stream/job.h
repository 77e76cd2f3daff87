#pragma once

#include <exception>
#include <list>
#include <optional>
#include <vector>

#include "edgert/error.h"
#include "edgert/stream.h"

namespace edgert::streaming {

// One frame, from its submission until its result is read. Times are in monotonic_seconds().
struct Job {
  Result result;
  TaskContext context;
  Task::Remainder remainder;
  double captured = 0;
  double queued = 0;
  double started = 0;
  double finished = 0;
  std::optional<double> gap;  // For Pacing.
  bool has_own_time = false;  // Its timestamp is not merely the time of its submission.
  bool keep_frame = false;
  bool lost_device = false;
  bool complete = false;  // It may still wait for an earlier frame.
  enum class Step { kNone, kDue, kRunning } step = Step::kNone;  // The task's ordered one.

  // What work() throws becomes the frame's error.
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

// Jobs pass from list to list without allocating or changing their address.
using Jobs = std::list<Job>;

// Gives each job its value or its error, in one call of the task, and lets go of its pixels.
void run_jobs(Task& task, const std::vector<Job*>& jobs);

}  // namespace edgert::streaming
