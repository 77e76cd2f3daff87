// How urgently the driver must be told.
#pragma once

#include <optional>

#include "dms/glances.h"
#include "edgert/dms/events.h"

namespace edgert::dms {

// The vehicle's speed, for as long as it can be believed.
class Speedometer {
 public:
  explicit Speedometer(const Thresholds& limits) : limits_(limits) {}

  void update(const Signals& signals);
  const std::optional<double>& kmh() const { return kmh_; }
  // Unset if the speed is unknown.
  std::optional<bool> moving() const;

 private:
  const Thresholds& limits_;
  std::optional<double> kmh_;
  double read_at_ = 0;
};

class AlertPolicy {
 public:
  AlertPolicy(const Thresholds& limits, const GlanceRules& glances)
      : limits_(limits), glances_(glances) {}

  void restart();
  // `attentive` is unset for a frame that speaks neither for the driver nor against them.
  int update(double now, double step, const std::vector<Event>& active, bool moving,
             std::optional<bool> attentive);

 private:
  int level_of(const Event& event) const;

  const Thresholds& limits_;
  const GlanceRules& glances_;
  int level_ = 0;
  double attention_ = 0;  // Seconds, toward the next fall.
  bool was_attentive_ = false;
  bool emergency_ = false;  // The driver became unresponsive while moving, and has not recovered.
  std::optional<double> last_moving_;
};

}  // namespace edgert::dms
