#include "sources/feeder.h"

#include "ending.h"

namespace edgert::runner {
namespace {

constexpr double kUsualRate = 30;
constexpr double kLongestPacedGap = 10;  // Seconds. The clock of joined recordings jumps.

}  // namespace

Feeder::Feeder(Source& source, Stream& stream, bool realtime)
    : source_(source), stream_(stream), realtime_(realtime && source.link() == nullptr) {
  if (source_.link() != nullptr) stream_.watch_silence();
  thread_ = std::thread([this] {
    try {
      feed();
    } catch (const Interrupted&) {
      error_ = nullptr;
    } catch (...) {
      error_ = std::current_exception();
    }
    stream_.finish();
  });
}

Feeder::~Feeder() {
  request_end();
  stream_.close();
  thread_.join();
}

void Feeder::rethrow() const {
  if (error_) std::rethrow_exception(error_);
}

void Feeder::feed() {
  const bool is_live = source_.link() != nullptr;
  while (true) {
    const double asked = monotonic_seconds();
    const std::optional<Capture> capture = source_.next();
    if (!capture) return;
    // Waiting for a camera is not decoding.
    stream_.add_time("decode",
                     monotonic_seconds() - std::max(asked, is_live ? capture->arrived : 0));
    SubmitOptions options;
    if (is_live) options.captured = capture->arrived;
    if (realtime_) sleep_until(options.captured.emplace(due(capture->frame)));
    stream_.submit(capture->frame, options);
  }
}

double Feeder::due(const Frame& frame) {
  double step = 1 / source_.fps().value_or(kUsualRate);
  const double gap = frame.timestamp() && timestamp_ ? *frame.timestamp() - *timestamp_ : 0;
  if (gap > 0 && gap <= std::max(kLongestPacedGap, step)) step = gap;
  timestamp_ = frame.timestamp();
  due_ = due_ ? *due_ + step : monotonic_seconds();
  return *due_;
}

}  // namespace edgert::runner
