// What reads one kind of source. The GStreamer module implements this too.
#pragma once

#include <poll.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "edgert/frame.h"
#include "edgert/geometry.h"
#include "edgert/task.h"

namespace edgert::runner {

inline constexpr double kNever = std::numeric_limits<double>::infinity();

// docs/sources.md says what each means.
struct SourceOptions {
  std::optional<Size> size;
  std::optional<std::string> format;
  std::optional<double> fps;
  bool live = false;
  std::optional<int> video_track;
  std::optional<ColorMatrix> matrix;
  std::optional<ColorRange> range;
  int rotate = 0;
  std::optional<std::string> transport;
  double open_timeout = 10;
  double read_timeout = 5;
  double reconnect = kNever;
  bool wait = false;
};

// The end was requested during a wait.
struct Interrupted : std::exception {};
// A deadline has passed.
struct Overdue : std::exception {};
// A live source has failed, and may come back. The text never holds an address.
struct Lost : std::runtime_error {
  using std::runtime_error::runtime_error;
};
// It has answered, and will answer the same again: a wrong password or mode.
struct Refused : Lost {
  using Lost::Lost;
};

struct Capture {
  Frame frame;                  // It owns its pixels, and has no timestamp.
  double arrived = 0;           // In monotonic_seconds().
  std::optional<double> clock;  // The source's own time.
};

// Deadlines are in monotonic_seconds().
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  virtual void connect() {}
  // Unset at the source's end.
  virtual std::optional<Capture> read(double deadline) = 0;
  virtual void disconnect() {}

  std::optional<double> fps;  // As the source states it.
  std::int64_t lost_frames = 0;
  std::string warning;  // For the user, once the first frame is read.
};

// Returns once `descriptor` can be read. Throws Interrupted if `end` can, and else Overdue.
inline void wait_until_readable(int descriptor, int end, double deadline) {
  constexpr double kLongestWait = 3600;
  while (true) {
    const double seconds = std::clamp(deadline - monotonic_seconds(), 0.0, kLongestWait);
    std::array<pollfd, 2> watched{{{end, POLLIN, 0}, {descriptor, POLLIN, 0}}};
    poll(watched.data(), watched.size(), static_cast<int>(std::ceil(seconds * 1000)));
    if (watched[0].revents != 0) throw Interrupted();
    if (watched[1].revents != 0) return;
    if (seconds == 0) throw Overdue();
  }
}

// What the module is asked to read.
struct ModuleRequest {
  enum class Kind { kFile, kCamera, kRtsp };

  Kind kind = Kind::kFile;
  std::string place;  // A path, or a whole address.
  SourceOptions options;
  int end = -1;  // For wait_until_readable().
};

// The module's one export, edgert_run_open. It is built with the program, and is no stable
// interface.
using OpenWithModule = void(const ModuleRequest& request, std::unique_ptr<Driver>& driver);

}  // namespace edgert::runner
