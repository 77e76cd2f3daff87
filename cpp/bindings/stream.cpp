#include <set>

#include "convert.h"
#include "edgert/dms/monitor.h"

namespace edgert::python {
namespace {

using PythonValue = std::shared_ptr<py::object>;

struct PythonDeviceError : DeviceError, PythonError {
  explicit PythonDeviceError(PythonError error)
      : DeviceError("the task lost its device"), PythonError(std::move(error)) {}
};

// The only kind of task for which the worker takes the GIL.
class FunctionTask final : public Task {
 public:
  explicit FunctionTask(py::object function) : function_(share(std::move(function))) {}

  std::any process(const Frame& frame, TaskContext& context) override {
    return context.timed("task", [&] {
      const py::gil_scoped_acquire gil;
      release_pending();
      try {
        return share((*function_)(py::cast(frame, py::return_value_policy::copy)));
      } catch (const py::error_already_set& raised) {
        if (raised.trace()) PyException_SetTraceback(raised.value().ptr(), raised.trace().ptr());
        const PythonError error(raised.value());
        if (raised.matches(py::module_::import("edgert._errors").attr("DeviceError")))
          throw PythonDeviceError(error);
        throw PythonError(error);
      }
    });
  }

 private:
  PythonValue function_;
};

std::shared_ptr<Task> to_task(const py::object& task) {
  if (py::isinstance<Task>(task)) return task.cast<std::shared_ptr<Task>>();
  if (PyCallable_Check(task.ptr()) != 0) return std::make_shared<FunctionTask>(task);
  throw InvalidInput("stream: the task is " + type_name(task) +
                     ", but a Model, a Monitor or a function of a frame is needed");
}

// Closes without the GIL, which the worker may be waiting for, and before the interpreter ends.
class OpenStream {
 public:
  OpenStream(std::shared_ptr<Task> task, const StreamOptions& options)
      : stream_(std::make_shared<Stream>(std::move(task), options)) {
    all().insert(stream_);
  }
  OpenStream(const OpenStream&) = delete;
  OpenStream& operator=(const OpenStream&) = delete;
  ~OpenStream() { close(); }

  Stream* operator->() const { return stream_.get(); }

  void close() { close(stream_); }

  static void close_all() {
    while (!all().empty()) close(std::shared_ptr(*all().begin()));
  }

 private:
  static void close(const std::shared_ptr<Stream>& stream) {
    without_gil([&] { stream->close(); });
    all().erase(stream);
  }

  // Guarded by the GIL.
  static std::set<std::shared_ptr<Stream>>& all() {
    static auto& streams = *new std::set<std::shared_ptr<Stream>>();
    return streams;
  }

  std::shared_ptr<Stream> stream_;
};

// The state of a thread that is blocked in a stream, so that it can look at signals meanwhile.
thread_local std::optional<ReleaseGil>* blocked_thread = nullptr;

template <typename Work>
auto interruptibly(const Work& work) {
  std::optional<ReleaseGil> released(std::in_place);
  blocked_thread = &released;
  return work();
}

void handle_signals() {
  std::optional<ReleaseGil>* released = blocked_thread;
  released->reset();
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  blocked_thread = released;  // A handler may have used a stream itself.
  released->emplace();
}

std::int64_t submit(OpenStream& stream, const py::object& given, bool borrow,
                    std::optional<double> captured, std::optional<double> timeout) {
  const Frame frame = to_frame(given);
  FrameOptions options = frame.options();
  if (!borrow) options.owner = nullptr;
  const Frame submitted = frame.with_options(std::move(options));
  return interruptibly([&] { return stream->submit(submitted, {captured, timeout}); });
}

std::optional<Result> poll(OpenStream& stream, std::optional<double> timeout) {
  return interruptibly([&] { return timeout ? stream->poll(*timeout) : stream->next(); });
}

py::object outputs_of(const Result& result) {
  if (const auto* value = std::any_cast<PythonValue>(&result.value)) return **value;
  if (const auto* state = std::any_cast<dms::State>(&result.value))
    return py::cast(*state, py::return_value_policy::copy);
  return to_dict(result.outputs<NamedTensors>());
}

py::object error_of(const Result& result) {
  if (!result.error) return py::none();
  try {
    // Going through a Python call is what runs the exception translators.
    return py::cpp_function([&] { std::rethrow_exception(result.error); })();
  } catch (const py::error_already_set& raised) {
    return raised.value();
  }
}

py::dict stage_to_dict(const StageStats& s) {
  return py::dict("count"_a = s.count, "mean_ms"_a = s.mean_ms, "p50_ms"_a = s.p50_ms,
                  "p95_ms"_a = s.p95_ms, "p99_ms"_a = s.p99_ms, "max_ms"_a = s.max_ms);
}

py::dict stats_to_dict(const StreamStats& s) {
  py::dict stages;
  for (const StageStats& stage : s.stages) stages[to_str(stage.stage)] = stage_to_dict(stage);
  return py::dict("submitted"_a = s.submitted, "processed"_a = s.processed, "dropped"_a = s.dropped,
                  "failed"_a = s.failed, "in_flight"_a = s.in_flight, "stages"_a = stages);
}

void bind_results(py::module_& module) {
  py::class_<Result>(module, "Result", py::is_final(),
                     "What became of one frame. Times are in seconds.")
      .def_readonly("index", &Result::index)
      .def_readonly("dropped", &Result::dropped)
      .def_readonly("timestamp", &Result::timestamp)
      .def_readonly("latency", &Result::latency)
      .def_property_readonly("transform", [](const Result& result) { return result.transform; })
      .def_property_readonly("frame", [](const Result& result) { return result.frame; })
      .def_property_readonly("outputs", outputs_of)
      .def_property_readonly("error", error_of)
      .def("__repr__", [](const Result& r) {
        return py::str("<Result {} at {:.3f} s{}>")
            .format(r.index, r.timestamp, r.error ? ", failed" : "");
      });

  py::class_<StageStats>(module, "StageStats", py::is_final(),
                         "The times of one stage. Percentiles are within 1%.")
      .def_readonly("count", &StageStats::count)
      .def_readonly("mean_ms", &StageStats::mean_ms)
      .def_readonly("p50_ms", &StageStats::p50_ms)
      .def_readonly("p95_ms", &StageStats::p95_ms)
      .def_readonly("p99_ms", &StageStats::p99_ms)
      .def_readonly("max_ms", &StageStats::max_ms)
      .def("__repr__",
           [](const StageStats& s) { return py::str("<StageStats {}>").format(stage_to_dict(s)); });

  py::class_<StreamStats>(module, "StreamStats", py::is_final(),
                          "submitted = processed + dropped + failed + in_flight")
      .def_readonly("submitted", &StreamStats::submitted)
      .def_readonly("processed", &StreamStats::processed)
      .def_readonly("dropped", &StreamStats::dropped)
      .def_readonly("failed", &StreamStats::failed)
      .def_readonly("in_flight", &StreamStats::in_flight)
      .def_property_readonly("stages",
                             [](const StreamStats& s) {
                               py::dict stages;
                               for (const StageStats& stage : s.stages) {
                                 stages[to_str(stage.stage)] =
                                     py::cast(stage, py::return_value_policy::copy);
                               }
                               return stages;
                             })
      .def("to_dict", stats_to_dict, "The same figures as plain dicts and numbers.")
      .def("__repr__", [](const StreamStats& s) {
        return py::str("<StreamStats {}>").format(stats_to_dict(s));
      });
}

}  // namespace

void bind_stream(py::module_& module) {
  const py::class_<Task, std::shared_ptr<Task>> task_class(
      module, "Task", "Work that a Stream runs without the GIL.");
  bind_results(module);
  py::module_::import("atexit").attr("register")(py::cpp_function(OpenStream::close_all));

  py::class_<OpenStream>(module, "Stream", py::is_final(),
                         "Runs a task on a worker thread, with bounded queues on both sides.")
      .def(py::init([](const py::object& task, Policy policy, std::optional<Int> max_waiting,
                       std::optional<Int> max_results, bool keep_frames) {
             return std::make_unique<OpenStream>(
                 to_task(task),
                 StreamOptions{policy, max_waiting, max_results, keep_frames, handle_signals});
           }),
           "task"_a, py::kw_only(), "policy"_a = "latest", "max_waiting"_a = py::none(),
           "max_results"_a = py::none(), "keep_frames"_a = false)
      .def("submit", submit, "frame"_a, py::kw_only(), "borrow"_a = false,
           "captured"_a = py::none(), "timeout"_a = py::none(),
           "Returns the frame's index. Unless `borrow` is set, the buffer is free for reuse at "
           "once.")
      .def("poll", poll, "timeout"_a = 0.0,
           "The next result, or None. A timeout of None waits until the stream is done.")
      .def(
          "finish", [](OpenStream& stream) { stream->finish(); },
          "No more input. What is queued still drains.")
      .def(
          "close", [](OpenStream& stream) { stream.close(); },
          "Discards what is queued, counting it as dropped.")
      .def(
          "add_time",
          [](OpenStream& stream, std::string_view stage, double seconds) {
            stream->add_time(stage, seconds);
          },
          "stage"_a, "seconds"_a,
          "Adds a time from outside the task, such as decoding, to the statistics.")
      .def_property_readonly("done", [](OpenStream& stream) { return stream->done(); })
      .def_property_readonly("stats", [](OpenStream& stream) { return stream->stats(); })
      .def("__iter__", [](const py::object& self) { return self; })
      .def("__next__",
           [](OpenStream& stream) {
             std::optional<Result> result = poll(stream, std::nullopt);
             if (!result) throw py::stop_iteration();
             return std::move(*result);
           })
      .def("__enter__", [](const py::object& self) { return self; })
      .def("__exit__", [](OpenStream& stream, const py::args& /*exception*/) { stream.close(); });
}

}  // namespace edgert::python
