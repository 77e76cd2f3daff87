#include "dms/speed_input.h"

#include <cmath>

#include "dms/signals.h"
#include "edgert/error.h"

namespace edgert::dms {

void SpeedInput::set(std::optional<double> kmh) {
  if (log_) throw InvalidInput("speed_kmh cannot be set on a monitor that has a speed file");
  if (!std::isfinite(kmh.value_or(0)))
    throw InvalidInput("speed_kmh is not a finite number; leave it unset if it is unknown");
  kmh_ = kmh.value_or(kUnset);
  fresh_ = true;
}

std::optional<double> SpeedInput::get() const {
  const double kmh = kmh_;
  return std::isnan(kmh) ? std::nullopt : std::optional(kmh);
}

void SpeedInput::fill(Signals& signals) {
  if (log_) {
    log_->fill(signals);
    return;
  }
  if (fresh_.exchange(false)) read_at_ = signals.timestamp;
  if (read_at_ > signals.timestamp) read_at_.reset();  // The clock has started again.
  if (!read_at_) return;
  signals.speed_kmh = get();
  if (signals.speed_kmh) signals.speed_age = signals.timestamp - *read_at_;
  round_off(signals);
}

}  // namespace edgert::dms
