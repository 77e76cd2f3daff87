// What the element's properties ask it to run.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "annotator.h"
#include "edgert/dms/monitor.h"
#include "edgert/stream.h"
#include "messages.h"
#include "properties.h"
#include "region_task.h"

namespace edgert::gstreamer {

struct Work {
  using Attach = std::function<void(const std::any& value, Annotator&)>;

  std::shared_ptr<Task> task;
  // Adds a result's value to its fields, and returns any messages that are to follow its own.
  std::function<std::vector<Message>(const Result&, Fields&)> describe;
  Attach attach;             // Null if the task has nothing to put on buffers.
  bool needs_times = false;  // Its results depend on the time between frames.
  // `task` again, if it is one of these.
  std::shared_ptr<RegionTask> on_regions;
  std::shared_ptr<dms::Monitor> monitor;
};

// Loads the models. Throws what Pipeline and Monitor do, and InvalidInput for a bad property.
Work load_work(const Properties& properties);

}  // namespace edgert::gstreamer
