// What the element's properties ask it to run.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "edgert/stream.h"
#include "messages.h"
#include "properties.h"

namespace edgert::gstreamer {

struct Work {
  std::shared_ptr<Task> task;
  // Adds a result's value to its fields, and returns any messages that are to follow its own.
  std::function<std::vector<Message>(const Result&, Fields&)> describe;
};

// Loads the models. Throws what Pipeline and Monitor do, and InvalidInput for a bad property.
Work load_work(const Properties& properties);

}  // namespace edgert::gstreamer
