#include "sources/link.h"

#include <chrono>
#include <random>
#include <utility>

#include "edgert/error.h"
#include "edgert/log.h"
#include "ending.h"
#include "text.h"

namespace edgert::runner {
namespace {

// In seconds.
constexpr double kFirstDelay = 0.1;
constexpr double kLongestDelay = 5;
constexpr double kClockSlack = 2;  // How much further than ours a camera's clock may step.
constexpr double kSmallestStep = 1e-6;
constexpr double kShortestPause = 1;

constexpr double kPauseInSteps = 4;  // So that the rhythm of a slow camera is not a row of gaps.
constexpr std::size_t kGapsKept = 1000;

bool is_pause(double seconds, double usual_step) {
  return seconds > std::max(kShortestPause, kPauseInSteps * usual_step);
}

// Keeps the clients of one recorder from all coming back at once.
double jittered(double seconds) {
  std::random_device random;
  return seconds * std::uniform_real_distribution(0.8, 1.0)(random);
}

}  // namespace

void sleep_until(double deadline) {
  try {
    wait_until_readable(-1, end_descriptor(), deadline);
  } catch (const Overdue&) {
    return;
  }
}

Link::Link(std::string name, Driver& driver, SourceOptions options)
    : name_(std::move(name)), driver_(driver), options_(std::move(options)) {
  try {
    if (!options_.wait) first_ = attempt();
  } catch (const Lost& lost) {
    throw Error(text("cannot open ", name_, ": ", lost.what()));
  }
}

std::optional<Capture> Link::next() {
  const double asked = monotonic_seconds();
  std::optional<Capture> capture = std::exchange(first_, std::nullopt);
  try {
    if (!capture) capture = arrived_ ? read_or_reconnect() : persist();
  } catch (...) {
    note_open_gap(monotonic_seconds() - asked);
    throw;
  }
  capture ? stamp(*capture) : note_open_gap(monotonic_seconds() - asked);
  return capture;
}

std::optional<Capture> Link::attempt() {
  const double deadline = monotonic_seconds() + options_.open_timeout;
  try {
    driver_.connect();
    return driver_.read(deadline);
  } catch (const Overdue&) {
    driver_.disconnect();
    throw Lost(text("no frame came within ", options_.open_timeout, " s"));
  } catch (const Lost&) {
    driver_.disconnect();
    throw;
  }
}

std::optional<Capture> Link::persist() {
  const double deadline = monotonic_seconds() + options_.reconnect;
  for (double delay = loss_ ? kFirstDelay : 0;;) {
    if (delay > 0) sleep_until(std::min(monotonic_seconds() + jittered(delay), deadline));
    delay = std::clamp(2 * delay, kFirstDelay, kLongestDelay);
    try {
      return attempt();
    } catch (const Lost& lost) {
      // A camera that is starting up refuses good requests too, so only the first counts.
      const bool is_late = monotonic_seconds() >= deadline;
      if (!loss_ && (is_late || dynamic_cast<const Refused*>(&lost) != nullptr))
        throw Error(text("cannot open ", name_, ": ", lost.what()));
      if (is_late) {
        throw Error(text("lost ", name_, " (", *loss_, "), and gave up after ", options_.reconnect,
                         " s: ", lost.what()));
      }
      write_log(fault_ == lost.what() ? LogLevel::kDebug : LogLevel::kWarning,
                text("waiting for ", name_, ": ", lost.what()));
      note_state(lost.what());
    }
  }
}

std::optional<Capture> Link::read_or_reconnect() {
  try {
    return driver_.read(monotonic_seconds() + options_.read_timeout);
  } catch (const Overdue&) {
    loss_ = text("no frame came for ", options_.read_timeout, " s");
  } catch (const Lost& lost) {
    loss_ = lost.what();
  }
  note_state(loss_);
  driver_.disconnect();
  if (options_.reconnect == 0) throw Error(text("lost ", name_, ": ", *loss_));
  write_log(LogLevel::kWarning, text("lost ", name_, ": ", *loss_, "; reconnecting"));
  return persist();
}

void Link::stamp(Capture& capture) {
  if (arrived_) {
    double step = std::max(capture.arrived - *arrived_, kSmallestStep);
    const double own = capture.clock && clock_ ? *capture.clock - *clock_ : 0;
    if (!loss_ && own > 0 && own <= step + kClockSlack) step = own;
    const std::optional<double> usual = steps_.empty() ? period() : steps_.back();
    if (!loss_) steps_.push_back(step);
    if (steps_.size() > 2) steps_.pop_front();
    if (loss_ || (usual && is_pause(step, *usual))) {
      note_gap(step, loss_.value_or("it paused"));
      write_log(LogLevel::kWarning, text(name_, " is back after a gap of ", tenths(step), " s"));
    }
    timestamp_ += step;
  }
  loss_.reset();
  arrived_ = capture.arrived;
  clock_ = std::exchange(capture.clock, timestamp_);
  note_state(std::nullopt);
}

std::optional<double> Link::period() const {
  return driver_.fps ? std::optional(1 / *driver_.fps) : std::nullopt;
}

// However the source ends, the silence before that is counted. `waited` leaves out the time that a
// slow reader took, which is no fault of the source.
void Link::note_open_gap(double waited) {
  if (!arrived_) return;
  const double usual =
      steps_.empty() ? period().value_or(0) : std::min(steps_.front(), steps_.back());
  note_state(fault_ || !is_pause(waited, usual) ? fault_ : "it fell silent");
  if (!fault_) return;
  const double seconds = monotonic_seconds() - *arrived_;
  note_gap(seconds, *fault_);
  write_log(LogLevel::kWarning,
            text(name_, " ends in a gap of ", tenths(seconds), " s: ", *fault_));
}

void Link::note_gap(double seconds, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  gaps_.push_back({timestamp_, timestamp_ + seconds, reason});
  if (gaps_.size() > kGapsKept) gaps_.pop_front();
  ++gap_count_;
  gap_seconds_ += seconds;
}

void Link::note_state(std::optional<std::string> fault) {
  const std::lock_guard lock(mutex_);
  fault_ = std::move(fault);
  lost_frames_ = driver_.lost_frames;
  if (started_ || !arrived_) return;
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  started_ = now.count() - (monotonic_seconds() - *arrived_);
}

FieldList Link::gaps(double after, double until) const {
  const std::lock_guard lock(mutex_);
  FieldList found;
  for (const auto& [start, end, reason] : gaps_) {
    if (end > after && end <= until)
      found.emplace_back(NamedFields{{"start", start}, {"end", end}, {"reason", reason}});
  }
  return found;
}

NamedFields Link::health() const {
  const std::lock_guard lock(mutex_);
  return {{"name", name_},
          {"connected", started_ && !fault_},
          {"fault", fault_},
          {"started", started_},
          {"gaps", gap_count_},
          {"gap_seconds", gap_seconds_},
          {"lost_frames", lost_frames_}};
}

std::optional<std::string> Link::incompleteness() const {
  const std::lock_guard lock(mutex_);
  if (!started_) return text("no frame came from ", name_, fault_ ? ": " + *fault_ : "");
  if (!fault_ || gaps_.empty()) return std::nullopt;
  return text(name_, " gave no frame in the last ", tenths(gaps_.back().end - gaps_.back().start),
              " s: ", *fault_);
}

}  // namespace edgert::runner
