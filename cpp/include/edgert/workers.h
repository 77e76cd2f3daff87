#pragma once

#include <memory>

#include "edgert/api.h"

namespace edgert {

namespace streaming {
class Scheduler;
}

// Threads that several streams share, through StreamOptions::workers. Of the streams that have a
// frame waiting, the one that was served longest ago goes next. An open stream keeps them alive.
class EDGERT_API Workers {
 public:
  // Up to `batch` frames that wait for the same task go to Task::process_batch() together. None
  // is held back to fill a batch. Throws InvalidInput unless both are 1 to 1024.
  explicit Workers(int threads, int batch = 1);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  int threads() const;
  int batch() const;

 private:
  friend class Stream;
  std::shared_ptr<streaming::Scheduler> scheduler_;
};

}  // namespace edgert
