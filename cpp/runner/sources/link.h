// Keeps a live source connected, gives its frames one clock, and records the gaps.
#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <string>

#include "edgert/fields.h"
#include "sources/driver.h"

namespace edgert::runner {

// One thread reads it. Any may ask how it is doing.
class Link {
 public:
  // Makes one attempt, so that a wrong address or password is known at once, unless options.wait.
  Link(std::string name, Driver& driver, SourceOptions options);

  // Its clock starts at 0 and always rises. Unset at the end. Throws Interrupted, and Error for a
  // source that is lost for good.
  std::optional<Capture> next();

  // Those that ended after `after`, and by `until`.
  FieldList gaps(double after, double until) const;
  NamedFields health() const;
  // Once it has ended: why the run is incomplete, if it is.
  std::optional<std::string> incompleteness() const;

 private:
  struct Gap {
    double start;
    double end;
    std::string reason;
  };

  std::optional<Capture> attempt();
  std::optional<Capture> persist();
  std::optional<Capture> read_or_reconnect();
  void stamp(Capture& capture);
  std::optional<double> period() const;
  void note_open_gap(double waited);
  void note_gap(double seconds, const std::string& reason);
  void note_state(std::optional<std::string> fault);

  const std::string name_;
  Driver& driver_;
  const SourceOptions options_;
  std::optional<Capture> first_;
  std::optional<std::string> loss_;  // Why the connection was lost since the latest frame.
  std::optional<double> arrived_;    // Of the latest frame, as are the next two.
  std::optional<double> clock_;
  double timestamp_ = 0;
  std::deque<double> steps_;  // The latest two, in seconds.

  mutable std::mutex mutex_;  // For changes of the rest, and for other threads' reading.
  std::optional<std::string> fault_;
  std::optional<double> started_;  // The Unix time of timestamp 0.
  std::deque<Gap> gaps_;
  std::int64_t gap_count_ = 0;
  double gap_seconds_ = 0;
  std::int64_t lost_frames_ = 0;
};

// Returns at `deadline`, in monotonic_seconds(). Throws Interrupted.
void sleep_until(double deadline);

}  // namespace edgert::runner
