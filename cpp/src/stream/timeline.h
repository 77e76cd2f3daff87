#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "base/fork.h"

namespace edgert::streaming {

struct StreamLabel {
  std::int64_t number = 0;  // Unique in the process.
  std::string name;
};

// The events behind a Trace.
class Timeline {
 public:
  enum class Kind {
    kWork,    // Kept the calling thread busy.
    kWait,    // Belongs to no thread, and may overlap others.
    kMoment,  // Has no length.
  };

  struct Event {
    std::shared_ptr<const StreamLabel> stream;
    std::string name;
    Kind kind = Kind::kWork;
    std::int64_t frame = -1;  // Negative: unknown.
    double start = 0;         // In monotonic_seconds().
    double end = 0;
  };

  explicit Timeline(std::size_t limit) : limit_(limit) {}

  void add(Event event);
  std::string to_json() const;

 private:
  struct Entry {
    Event event;
    long thread = 0;
  };

  const std::size_t limit_;
  mutable BriefMutex mutex_;
  std::deque<Entry> entries_;
};

}  // namespace edgert::streaming
