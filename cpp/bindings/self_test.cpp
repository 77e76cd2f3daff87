#include "self_test.h"

#include "edgert/self_test.h"

namespace edgert::python {

void bind_self_test(py::module_& module) {
  module.def(
      "_record_self_test",
      [](const Model& model, const py::list& candidates) {
        const std::vector<Frame> frames = to_frames(candidates);
        return without_gil([&] { return record_self_test(model, frames); });
      },
      "model"_a, "candidates"_a, "Chooses among the frames, and gives a manifest's `self_test`.");
  module.def(
      "_self_test_picture",
      [](const py::object& frame) { return self_test_picture(to_frames(frame).at(0)); }, "frame"_a,
      "The frame, shrunk as a self-test holds it.");
  module.def("_self_test_pictures", self_test_pictures, "manifest"_a,
             "The pictures that travel with a model.");
  module.def(
      "_run_self_test",
      [](const Model& model) {
        const SelfTestReport report = without_gil([&] { return run_self_test(model); });
        return py::make_tuple(to_dict(fields_of(report, Form::kLine)), to_str(to_string(report)));
      },
      "model"_a, "The fields of the report, and its text.");
}

}  // namespace edgert::python
