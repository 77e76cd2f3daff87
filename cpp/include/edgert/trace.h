#pragma once

#include <memory>
#include <string>

#include "edgert/api.h"

namespace edgert {

namespace streaming {
class Timeline;
}

// When each stage of each frame ran, in the streams that have it as StreamOptions::trace. It keeps
// the latest `max_events`, of about 80 bytes each. Safe to use from several threads.
class EDGERT_API Trace {
 public:
  static constexpr int kDefaultEvents = 50000;

  explicit Trace(int max_events = kDefaultEvents);

  // In Chrome's trace event format, which Perfetto opens. Streams may still be running.
  std::string to_json() const;

 private:
  friend class Stream;
  std::shared_ptr<streaming::Timeline> timeline_;
};

}  // namespace edgert
