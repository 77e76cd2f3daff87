// The thread that reads a source, and submits its frames to a Stream.
#pragma once

#include <exception>
#include <optional>
#include <thread>

#include "edgert/stream.h"
#include "sources/source.h"

namespace edgert::runner {

class Feeder {
 public:
  // `realtime` delivers a recording's frames at the times when a camera would.
  Feeder(Source& source, Stream& stream, bool realtime);
  Feeder(const Feeder&) = delete;
  Feeder& operator=(const Feeder&) = delete;
  ~Feeder();  // Ends the source, and closes the stream.

  // After the last result: throws what ended the source, if anything did.
  void rethrow() const;

 private:
  void feed();
  double due(const Frame& frame);

  Source& source_;
  Stream& stream_;
  const bool realtime_;
  std::optional<double> due_;        // Of the latest frame, in monotonic_seconds().
  std::optional<double> timestamp_;  // Its own.
  std::exception_ptr error_;         // Set before the stream finishes.
  std::thread thread_;
};

}  // namespace edgert::runner
