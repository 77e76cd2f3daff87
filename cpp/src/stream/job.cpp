#include "stream/job.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace edgert::streaming {
namespace {

void run_alone(Task& task, Job& job) {
  if (job.result.error) return;
  job.attempt([&] {
    if (job.result.silent) {
      job.result.value = task.process_silence(job.result.timestamp);
    } else {
      job.result.value = job.remainder ? job.remainder(job.context)
                                       : task.process(job.result.frame.value(), job.context);
    }
  });
}

std::any checked(std::any value) {
  const auto* error = std::any_cast<std::exception_ptr>(&value);
  if (error != nullptr && *error) std::rethrow_exception(*error);
  return value;
}

void run_together(Task& task, const std::vector<Job*>& jobs) {
  try {
    std::vector<Frame> frames;
    std::vector<TaskContext*> contexts;
    for (Job* job : jobs) {
      if (job->result.error) continue;
      frames.push_back(job->result.frame.value());
      contexts.push_back(&job->context);
    }
    std::vector<std::any> values = task.process_batch(frames, contexts);
    if (values.size() != frames.size()) {
      throw Error(concat("stream: process_batch() gave ", values.size(), " values for ",
                         frames.size(), " frames"));
    }
    auto value = values.begin();
    for (Job* job : jobs) {
      if (!job->result.error)
        job->attempt([&] { job->result.value = checked(std::move(*value++)); });
    }
  } catch (const InvalidInput&) {  // One camera's bad frame must not fail another's.
    for (Job* job : jobs) run_alone(task, *job);
  } catch (...) {
    for (Job* job : jobs) job->attempt([] { throw; });
  }
}

}  // namespace

void run_jobs(Task& task, const std::vector<Job*>& jobs) {
  const auto is_silent = [](const Job* job) { return job->result.silent; };
  if (jobs.size() == 1 || std::any_of(jobs.begin(), jobs.end(), is_silent)) {
    for (Job* job : jobs) run_alone(task, *job);
  } else {
    run_together(task, jobs);
  }
  const double now = monotonic_seconds();
  for (Job* job : jobs) {
    job->finished = now;
    job->result.latency = now - job->captured;
    job->result.transform = job->context.transform;
    job->remainder = nullptr;
    if (!job->keep_frame) job->result.frame.reset();
  }
}

}  // namespace edgert::streaming
