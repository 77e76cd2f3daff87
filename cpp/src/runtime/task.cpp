#include "edgert/task.h"

#include <chrono>

namespace edgert {

double monotonic_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void TaskContext::add_time(std::string_view stage, double seconds) {
  if (observer) observer(stage, seconds);
  for (StageTime& each : stages) {
    if (each.stage != stage) continue;
    each.seconds += seconds;
    return;
  }
  stages.push_back({std::string(stage), seconds});
}

std::vector<std::any> Task::process_batch(const std::vector<Frame>& frames,
                                          const std::vector<TaskContext*>& contexts) {
  std::vector<std::any> values;
  values.reserve(frames.size());
  for (std::size_t i = 0; i < frames.size(); ++i)
    values.push_back(process(frames[i], *contexts[i]));
  return values;
}

}  // namespace edgert
