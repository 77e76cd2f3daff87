#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/api.h"
#include "edgert/frame.h"
#include "edgert/geometry.h"

namespace edgert {

// Seconds on CLOCK_MONOTONIC, the clock of V4L2 buffers and of Python's time.monotonic().
EDGERT_API double monotonic_seconds();

struct StageTime {
  std::string stage;
  double seconds = 0;
};

// What a task tells its stream about one frame, besides the value that it returns.
struct EDGERT_API TaskContext {
  std::optional<Transform> transform;  // From the value's coordinates to the frame's.
  std::vector<StageTime> stages;       // Each name gets percentiles in Stream::stats().
  // Set by a stream that is traced. add_time() calls it.
  std::function<void(std::string_view stage, double seconds)> observer;

  // Adds to the stage's time for this frame. A trace takes that time as having just ended.
  void add_time(std::string_view stage, double seconds);

  // Returns work(), and adds the time that it took to `stage`.
  template <typename Work>
  auto timed(std::string_view stage, const Work& work) {
    const double start = monotonic_seconds();
    auto value = work();
    add_time(stage, monotonic_seconds() - start);
    return value;
  }
};

// Where a frame stands in its stream.
struct FramePlace {
  std::int64_t index = 0;           // Counts submissions, and so the frames that were dropped too.
  std::optional<double> timestamp;  // The frame's own, or else SubmitOptions::captured.
};

// The work that a Stream does for each frame.
class EDGERT_API Task {
 public:
  // The part of a frame's work that no longer needs its pixels.
  using Remainder = std::function<std::any(TaskContext&)>;
  // The part that must see one camera's frames in order. It may change the value.
  using OrderedStep = std::function<void(std::any& value, const FramePlace&, TaskContext&)>;

  virtual ~Task() = default;

  // Called on the stream's worker, for one frame at a time and in order, unless overlap() allows
  // more. The frame always has a timestamp. An exception fails this frame only. DeviceError, or a
  // run of failures, ends the stream.
  virtual std::any process(const Frame& frame, TaskContext& context) = 0;

  // Called instead, by submit() and on its thread, when the pixels cannot be kept. A task that can
  // take what it needs from them at once returns the rest of its work, which spares the stream a
  // copy. It may run beside process(), and the remainder may be dropped without being called.
  virtual Remainder prepare(const Frame& /*frame*/, TaskContext& /*context*/) { return nullptr; }

  // How many frames a stream may work on at once, each on a thread of its own. Results still come
  // in order. Above 1, one frame travels to a device while another's outputs come back.
  virtual int overlap() const { return 1; }

  // Called once by each stream, which keeps the step to itself. It then takes the value of every
  // frame that has not failed, one at a time and in order, whatever the overlap or the batch.
  virtual OrderedStep ordered_step() const { return nullptr; }

  // Called when an unread value is dropped, with the next value that will be delivered, so that
  // what must not be lost can move to it. It may run beside process(). It holds the stream's lock,
  // so it must be quick and must not call any stream.
  virtual void carry_over(const std::any& /*dropped*/, std::any& /*next*/) const {}

  // The most frames that process_batch() can gain from taking at once. A stream asks as it opens,
  // if its Workers have a batch.
  virtual int max_batch() const { return 1; }

  // Called instead of process() when Workers with a `batch` find several frames waiting for this
  // task, from one stream or many. Returns a value for each, or a std::exception_ptr for one that
  // has failed. After InvalidInput each frame is tried alone; any other exception fails them all.
  virtual std::vector<std::any> process_batch(const std::vector<Frame>& frames,
                                              const std::vector<TaskContext*>& contexts);

  // The seconds without a frame after which a stream that watches for silence calls
  // process_silence(). Unset: never. It is called under the stream's lock, as carry_over() is.
  virtual std::optional<double> silence_limit() const { return std::nullopt; }

  // Called in place of process() once that limit has passed, and then every second until a frame
  // comes. `timestamp` is the latest frame's plus the time since, or 0 before the first frame.
  virtual std::any process_silence(double /*timestamp*/) { return {}; }

 protected:
  Task() = default;
  Task(const Task&) = default;
  Task(Task&&) = default;
  Task& operator=(const Task&) = default;
  Task& operator=(Task&&) = default;
};

}  // namespace edgert
