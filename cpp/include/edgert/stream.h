#pragma once

#include <any>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/api.h"
#include "edgert/fields.h"
#include "edgert/names.h"
#include "edgert/task.h"
#include "edgert/trace.h"
#include "edgert/workers.h"

namespace edgert {

enum class Policy {
  kLatest,  // Never blocks: drops the oldest waiting frame, and the oldest unread result.
  kAll,     // Loses nothing: submit() waits for room.
};
EDGERT_NAMED_ENUM(Policy);

struct StreamOptions {
  static constexpr int kDefaultMaxFailures = 30;

  Policy policy = Policy::kLatest;
  std::optional<int> max_waiting;  // Frames held while the task is busy. Unset: 1, or 4 for kAll.
  std::optional<int> max_results;  // Unread results. Unset: 8, or 64 for kAll.
  bool keep_frames = false;        // Fills Result::frame.
  // Called every 50 ms on a thread that is blocked in submit(), poll() or next(), so that it can
  // handle signals. What it throws leaves that call, which then has had no effect.
  std::function<void()> while_blocked;
  std::shared_ptr<Workers> workers =
      nullptr;                             // Shared with other streams. Null: threads of its own.
  std::shared_ptr<Trace> trace = nullptr;  // Records when each stage ran.
  std::string name = {};                   // In the log and the trace. Empty: "stream N".
  // So many failed frames in a row end the stream. Unset: no number does.
  std::optional<int> max_failures = kDefaultMaxFailures;
};

struct SubmitOptions {
  std::optional<double> captured;  // In monotonic_seconds(). Latency runs from here; unset: now.
  std::optional<double> timeout;   // Seconds to wait for room under Policy::kAll.
};

struct EDGERT_API Result {
  std::int64_t index = 0;    // Counts submissions from 0.
  std::int64_t dropped = 0;  // Since the result before.
  double timestamp = 0;      // The frame's own, or else when it was captured or submitted.
  double latency = 0;        // Seconds from capture until the task finished.
  std::optional<Transform> transform;
  std::optional<Frame> frame;
  std::any value;
  std::exception_ptr error;  // Set if the frame failed.
  // True for the value of Task::process_silence(). It stands for no frame and is in no count, and
  // its index is that of the frame which is awaited.
  bool silent = false;

  // The task's value. Rethrows the error of a failed frame.
  template <typename Value>
  const Value& outputs() const {
    if (error) std::rethrow_exception(error);
    return std::any_cast<const Value&>(value);
  }
};

// Percentiles are within 1%.
struct StageStats {
  std::string stage;
  std::int64_t count = 0;
  double mean_ms = 0;
  double p50_ms = 0;
  double p95_ms = 0;
  double p99_ms = 0;
  double max_ms = 0;
};

// submitted = processed + dropped + failed + in_flight, at every moment. A frame is in flight until
// its result has been read, so no other count ever goes down.
struct StreamStats {
  std::int64_t submitted = 0;
  std::int64_t processed = 0;
  std::int64_t dropped = 0;
  std::int64_t failed = 0;
  std::int64_t in_flight = 0;
  std::vector<StageStats> stages;  // The task's own, "queue" (waiting for it) and "latency".
};

// What every result has, whether or not its frame failed.
EDGERT_API void add_fields(Fields& fields, const Result& result);
// Stands in place of the answer of a frame that failed.
EDGERT_API void add_error_field(Fields& fields, const std::exception_ptr& error);
EDGERT_API void add_fields(Fields& fields, const StreamStats& stats);

// Runs a task on worker threads, with bounded queues on both sides. Results come in order.
// Every method may be called from any thread.
class EDGERT_API Stream {
 public:
  explicit Stream(std::shared_ptr<Task> task, const StreamOptions& options = {});
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();  // Closes.

  // Returns the frame's index. A frame with an owner is held until it has been processed or
  // dropped; one without is never read after this returns. Throws Timeout if no room came, and
  // Error after finish() or close().
  std::int64_t submit(const Frame& frame, const SubmitOptions& options = {});

  // The next result, or nothing if `timeout` seconds pass or the stream is done. After the last
  // result, it throws what ended the stream: a DeviceError, or an Error for a run of failures.
  std::optional<Result> poll(double timeout = 0);
  // As poll(), but waits for as long as it takes.
  std::optional<Result> next();
  // For an event loop: a descriptor that is readable whenever next() would not wait. It belongs to
  // the stream and lasts as long; only watch it.
  int fileno();

  // For a live source: from now on, a task with a silence_limit() is told when no frame comes, and
  // gives silent results. Other tasks are not affected.
  void watch_silence();
  // Ends that, as for a source that is paused on purpose.
  void ignore_silence();

  // No more input. What is queued still drains.
  void finish();
  // Discards what is queued, counting it as dropped, and waits for the frames being worked on,
  // unless it is called from the work on one of them.
  void close();
  // As close(), but returns false if they still run after `timeout` seconds.
  bool close(double timeout);
  // True once input has ended and every result has been read or dropped.
  bool done() const;

  StreamStats stats() const;
  // Adds a time from outside the task, such as decoding, to stats().
  void add_time(std::string_view stage, double seconds);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace edgert
