#pragma once

#include <atomic>
#include <limits>
#include <optional>

#include "edgert/dms/speed_log.h"

namespace edgert::dms {

// A monitor's speed: from its log, or else as it was last set. It ages by the frames' clock, so
// that a recording gives the same however fast it is read.
class SpeedInput {
 public:
  explicit SpeedInput(const std::optional<SpeedLog>& log) : log_(log) {}

  // These two are for any thread.
  void set(std::optional<double> kmh);
  std::optional<double> get() const;

  // Sets the speed and its age at the signals' timestamp. For one thread at a time.
  void fill(Signals& signals);

 private:
  static constexpr double kUnset = std::numeric_limits<double>::quiet_NaN();

  const std::optional<SpeedLog>& log_;
  std::atomic<double> kmh_{kUnset};
  std::atomic<bool> fresh_{false};
  std::optional<double> read_at_;
};

}  // namespace edgert::dms
