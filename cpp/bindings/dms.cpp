#include "convert.h"
#include "edgert/dms/monitor.h"

namespace edgert::python {
namespace {

using dms::Eye;
using dms::Monitor;
using dms::State;
using Path = std::filesystem::path;

py::array to_points(const std::vector<dms::Landmark>& landmarks) {
  py::array_t<float> points(Shape{static_cast<std::int64_t>(landmarks.size()), 3});
  float* to = points.mutable_data();
  for (const dms::Landmark& each : landmarks) {
    for (const float value : {each.x, each.y, each.z}) *to++ = value;
  }
  return points;
}

py::object box_of(const State& state) {
  if (!state.box) return py::none();
  return py::make_tuple(state.box->x1, state.box->y1, state.box->x2, state.box->y2);
}

std::shared_ptr<Monitor> open(const std::optional<Path>& models,
                              const std::optional<std::string>& device, Int threads,
                              const std::optional<Path>& ort_library, double open_level,
                              double closed_level, double close_below, double open_above) {
  const dms::MonitorOptions options{
      models.value_or(Path()),
      to_session_options(
          py::dict("device"_a = device, "threads"_a = int{threads}, "ort_library"_a = ort_library)),
      open_level,
      closed_level,
      close_below,
      open_above};
  return without_gil([&] { return std::make_shared<Monitor>(options); });
}

}  // namespace

void bind_dms(py::module_& module) {
  py::class_<Eye>(module, "Eye", py::is_final(),
                  "One eye's points, as x, y, z rows in frame pixels.")
      .def_property_readonly("contour", [](const Eye& eye) { return to_points(eye.contour); })
      .def_property_readonly("iris", [](const Eye& eye) { return to_points(eye.iris); })
      .def_readonly("aspect_ratio", &Eye::aspect_ratio);

  py::class_<State>(module, "State", py::is_final(),
                    "What one frame shows. Without a face, the rest is empty.")
      .def_readonly("face", &State::face)
      .def_property_readonly("box", box_of)
      .def_property_readonly("landmarks",
                             [](const State& state) { return to_points(state.landmarks); })
      .def_readonly("left_eye", &State::left_eye)
      .def_readonly("right_eye", &State::right_eye)
      .def_readonly("openness", &State::openness)
      .def_property_readonly("eyes", [](const State& state) { return name_of(state.eyes); })
      .def("__repr__", [](const State& state) {
        return py::str("<State face={} eyes={} openness={}>")
            .format(state.face, name_of(state.eyes), state.openness);
      });

  const dms::MonitorOptions defaults;
  py::class_<Monitor, Task, std::shared_ptr<Monitor>>(
      module, "Monitor", py::is_final(),
      "Follows one driver's face and eyes. Use one for each camera.")
      .def(py::init(&open), "models"_a = py::none(), py::kw_only(), "device"_a = py::none(),
           "threads"_a = 1, "ort_library"_a = py::none(), "open_level"_a = defaults.open_level,
           "closed_level"_a = defaults.closed_level, "close_below"_a = defaults.close_below,
           "open_above"_a = defaults.open_above)
      .def(
          "__call__",
          [](Monitor& monitor, const py::object& given) {
            const Frame frame = to_frame(given);
            return without_gil([&] { return monitor(frame); });
          },
          "frame"_a)
      .def("reset", &Monitor::reset, py::call_guard<ReleaseGil>(),
           "Forgets the face, as before a new recording.");

  module.def("default_models_dir", dms::default_models_dir,
             "Where `edgert models fetch` puts the models.");
}

}  // namespace edgert::python
