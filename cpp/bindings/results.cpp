#include "answers.h"
#include "convert.h"
#include "edgert/dms/monitor.h"
#include "function_task.h"

namespace edgert::python {
namespace {

py::object outputs_of(const Result& result) {
  if (result.error) std::rethrow_exception(result.error);
  if (const auto* value = std::any_cast<FunctionTask::Value>(&result.value)) return **value;
  if (const auto* state = std::any_cast<dms::State>(&result.value))
    return py::cast(*state, py::return_value_policy::copy);
  if (const auto* answer = std::any_cast<Answer>(&result.value)) return to_python(*answer);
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

// Raising a result's error adds the reader's frame to its traceback, and that holds the result.
void make_collectable(PyHeapTypeObject* heap_type) {
  heap_type->ht_type.tp_flags |= Py_TPFLAGS_HAVE_GC;
  heap_type->ht_type.tp_traverse = [](PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    const Result* result = value_of<Result>(self);
    const FunctionTask::Value* held = result == nullptr ? nullptr : python_value_in(*result);
    if (held != nullptr && held->use_count() == 1) Py_VISIT((*held)->ptr());
    return 0;
  };
}

py::dict stats_to_dict(const StreamStats& stats) { return to_dict(fields_of(stats, Form::kLine)); }

py::object stage_to_dict(const StageStats& stage) {
  StreamStats alone;
  alone.stages = {stage};
  return stats_to_dict(alone)["stages"][to_str(stage.stage)];
}

py::dict result_fields(const Result& result) { return to_dict(fields_of(result, Form::kLine)); }

}  // namespace

void bind_results(py::module_& module) {
  py::class_<Result>(module, "Result", py::is_final(), py::custom_type_setup(make_collectable),
                     "What became of one frame. Times are in seconds.")
      .def_readonly("index", &Result::index)
      .def_readonly("dropped", &Result::dropped)
      .def_readonly("timestamp", &Result::timestamp)
      .def_readonly("latency", &Result::latency)
      .def_readonly("silent", &Result::silent)
      .def_property_readonly("transform", [](const Result& result) { return result.transform; })
      .def_property_readonly("frame", [](const Result& result) { return result.frame; })
      .def_property_readonly("outputs", outputs_of)
      .def_property_readonly("error", error_of)
      .def("__repr__", [](const Result& r) {
        return py::str("<Result {} at {:.3f} s{}>")
            .format(r.index, r.timestamp,
                    r.error    ? ", failed"
                    : r.silent ? ", silent"
                               : "");
      });

  module.def("_result_fields", result_fields, "result"_a, "What each JSON line starts with.");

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

}  // namespace edgert::python
