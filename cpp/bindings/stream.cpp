#include <algorithm>
#include <map>

#include "convert.h"
#include "function_task.h"

namespace edgert::python {
namespace {

// How long an exception, a deletion or the end of the process waits for the frames in progress.
constexpr double kPatience = 0.5;

std::shared_ptr<Task> to_task(const py::object& task) {
  if (py::isinstance<Task>(task)) return task.cast<std::shared_ptr<Task>>();
  if (PyCallable_Check(task.ptr()) != 0) return std::make_shared<FunctionTask>(task);
  throw InvalidInput("stream: the task is " + type_name(task) +
                     ", but a Model, a Pipeline, a Monitor or a function of a frame is needed");
}

// Closes without the GIL, which a worker may be waiting for, and before the interpreter ends.
class OpenStream {
 public:
  OpenStream(const std::shared_ptr<Task>& task, const StreamOptions& options)
      : stream_(std::make_shared<Stream>(task, options)),
        function_(std::dynamic_pointer_cast<FunctionTask>(task)) {
    forget_abandoned();
    working().emplace(stream_, function_ != nullptr);
  }
  OpenStream& operator=(const OpenStream&) = delete;
  ~OpenStream() { close(owns_task_ ? kPatience : 0); }

  Stream* operator->() const { return stream_.get(); }

  std::unique_ptr<OpenStream> feeding_handle() const {
    std::unique_ptr<OpenStream> handle(new OpenStream(*this));
    handle->owns_task_ = false;
    if (function_) function_->collect_while_unread();
    return handle;
  }

  void note_read(const Result& result) const {
    if (function_) function_->note_read(result);
  }

  bool close(double timeout) {
    working().emplace(stream_, function_ != nullptr);
    const bool ended = without_gil([&] { return stream_->close(timeout); });
    if (ended) working().erase(stream_);
    if (function_) function_->forget();
    return ended;
  }

  static void close_all() {
    const Streams streams = working();
    without_gil([&] {
      for (const auto& each : streams) each.first->close(0);
      const double deadline = monotonic_seconds() + kPatience;
      for (const auto& [stream, runs_python] : streams) {
        // Python code can be left behind, as a daemon thread is. A model cannot, since its
        // runtime's static objects are about to be destroyed.
        if (runs_python) {
          stream->close(std::max(deadline - monotonic_seconds(), 0.0));
        } else {
          stream->close();
        }
      }
    });
  }

  // Lets the garbage collector see the function, which may refer back to the stream.
  static void make_collectable(PyHeapTypeObject* heap_type) {
    PyTypeObject& type = heap_type->ht_type;
    type.tp_flags |= Py_TPFLAGS_HAVE_GC;
    type.tp_traverse = [](PyObject* self, visitproc visit, void* arg) {
      Py_VISIT(Py_TYPE(self));
      const FunctionTask* task = function_of(self);
      return task == nullptr ? 0 : task->traverse(visit, arg);
    };
    // Finalizers run before anything is cleared, so no worker can call a half-cleared function.
    type.tp_finalize = [](PyObject* self) {
      if (FunctionTask* task = function_of(self)) task->forget();
    };
  }

 private:
  using Streams = std::map<std::shared_ptr<Stream>, bool>;  // True if the task is a function.

  OpenStream(const OpenStream&) = default;

  static FunctionTask* function_of(PyObject* self) {
    const OpenStream* stream = value_of<OpenStream>(self);
    return stream == nullptr || !stream->owns_task_ ? nullptr : stream->function_.get();
  }

  // Frees the streams that were deleted in the middle of a slow frame, once that has ended.
  static void forget_abandoned() {
    Streams ended;
    for (auto each = working().begin(); each != working().end();) {
      const auto current = each++;
      if (current->first.use_count() == 1 && current->first->close(0))
        ended.insert(working().extract(current));
    }
  }

  // Those that may have a frame in progress. Guarded by the GIL.
  static Streams& working() {
    static auto& streams = *new Streams();
    return streams;
  }

  std::shared_ptr<Stream> stream_;
  std::shared_ptr<FunctionTask> function_;
  bool owns_task_ = true;  // As the garbage collector sees it.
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
  auto result = interruptibly([&] { return timeout ? stream->poll(*timeout) : stream->next(); });
  if (result) stream.note_read(*result);
  return result;
}

bool close(OpenStream& stream, std::optional<double> timeout) {
  constexpr double kSlice = 0.05;  // Between looks at signals.
  double left = timeout.value_or(std::numeric_limits<double>::infinity());
  while (!stream.close(std::min(left, kSlice))) {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    left -= kSlice;
    if (left <= 0) return false;
  }
  return true;
}

}  // namespace

void bind_stream(py::module_& module) {
  const py::class_<Task, std::shared_ptr<Task>> task_class(
      module, "Task", "Work that a Stream runs without the GIL.");
  py::module_::import("atexit").attr("register")(py::cpp_function(OpenStream::close_all));

  py::class_<Workers, std::shared_ptr<Workers>>(module, "Workers", py::is_final(),
                                                "Threads on which several streams take turns.")
      .def(py::init<Int, Int>(), "threads"_a, py::kw_only(), "batch"_a = 1)
      .def_property_readonly("threads", &Workers::threads)
      .def_property_readonly("batch", &Workers::batch);

  py::class_<Trace, std::shared_ptr<Trace>>(module, "Trace", py::is_final(),
                                            "When the latest stages of some streams ran.")
      .def(py::init<Int>(), "max_events"_a = Trace::kDefaultEvents)
      .def(
          "to_json",
          [](const Trace& trace) { return to_str(without_gil([&] { return trace.to_json(); })); },
          "The text of a file that Perfetto and chrome://tracing open.");

  py::class_<OpenStream>(module, "Stream", py::is_final(),
                         py::custom_type_setup(OpenStream::make_collectable),
                         "Runs a task on worker threads, with bounded queues on both sides.")
      .def(py::init([](const py::object& task, Policy policy, std::optional<Int> max_waiting,
                       std::optional<Int> max_results, std::optional<Int> max_failures,
                       bool keep_frames, const std::optional<std::shared_ptr<Workers>>& workers,
                       const std::optional<std::shared_ptr<Trace>>& trace,
                       const std::optional<std::string>& name) {
             return std::make_unique<OpenStream>(
                 to_task(task),
                 StreamOptions{policy, max_waiting, max_results, keep_frames, handle_signals,
                               workers.value_or(nullptr), trace.value_or(nullptr),
                               name.value_or(""), max_failures});
           }),
           "task"_a, py::kw_only(), "policy"_a = "latest", "max_waiting"_a = py::none(),
           "max_results"_a = py::none(), "max_failures"_a = StreamOptions::kDefaultMaxFailures,
           "keep_frames"_a = false, "workers"_a = py::none(), "trace"_a = py::none(),
           "name"_a = py::none())
      .def("submit", submit, "frame"_a, py::kw_only(), "borrow"_a = false,
           "captured"_a = py::none(), "timeout"_a = py::none(),
           "Returns the frame's index. Unless `borrow` is set, the buffer is free for reuse at "
           "once.")
      .def("poll", poll, "timeout"_a = 0.0,
           "The next result, or None. A timeout of None waits until the stream is done.")
      .def(
          "watch_silence", [](OpenStream& stream) { stream->watch_silence(); },
          "From now on, a Monitor gives silent results while no frame comes.")
      .def(
          "ignore_silence", [](OpenStream& stream) { stream->ignore_silence(); },
          "Ends that, as for a source that is paused on purpose.")
      .def(
          "finish", [](OpenStream& stream) { stream->finish(); },
          "No more input. What is queued still drains.")
      .def("close", close, "timeout"_a = py::none(),
           "Discards what is queued, counting it as dropped, and waits for the frames in progress. "
           "False if `timeout` seconds were not enough for them.")
      .def(
          "fileno", [](OpenStream& stream) { return stream->fileno(); },
          "A descriptor that is readable whenever next() would not wait.")
      .def(
          "add_time",
          [](OpenStream& stream, std::string_view stage, double seconds) {
            stream->add_time(stage, seconds);
          },
          "stage"_a, "seconds"_a,
          "Adds a time from outside the task, such as decoding, to the statistics.")
      .def("_feeding_handle", &OpenStream::feeding_handle,
           "The same stream, for a thread that submits and must not keep the task alive.")
      .def_property_readonly("done", [](OpenStream& stream) { return stream->done(); })
      .def_property_readonly("stats", [](OpenStream& stream) { return stream->stats(); })
      .def("__iter__", [](const py::object& self) { return self; })
      .def("__next__",
           [](OpenStream& stream) {
             std::optional<Result> result = poll(stream, std::nullopt);
             if (!result) throw py::stop_iteration();
             return std::move(*result);
           })
      .def("__aiter__", [](const py::object& self) { return self; })
      .def("__anext__",
           [](const py::object& self) {
             return py::module_::import("edgert._native.awaiting").attr("next_result")(self);
           })
      .def("__enter__", [](const py::object& self) { return self; })
      .def("__exit__", [](OpenStream& stream, const py::args& exception) {
        const bool raised = !exception.empty() && !exception[0].is_none();
        close(stream, raised ? std::optional(kPatience) : std::nullopt);
      });
}

}  // namespace edgert::python
