#include "edgert/task.h"

#include <chrono>

namespace edgert {

double monotonic_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void TaskContext::add_time(std::string_view stage, double seconds) {
  for (StageTime& each : stages) {
    if (each.stage != stage) continue;
    each.seconds += seconds;
    return;
  }
  stages.push_back({std::string(stage), seconds});
}

}  // namespace edgert
