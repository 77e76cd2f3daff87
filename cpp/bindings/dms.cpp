#include "dms.h"

#include <array>
#include <variant>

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

using Corners = std::array<double, 4>;

py::object to_tuple(const std::optional<Box>& box) {
  if (!box) return py::none();
  return py::make_tuple(box->x1, box->y1, box->x2, box->y2);
}

py::dict state_fields(const State& state, bool landmarks) {
  Fields fields(Form::kLine);
  add_fields(fields, state);
  if (landmarks) add_landmark_field(fields, state);
  return to_dict(fields.all());
}

// Moves the thresholds out of `keywords`, which leaves Session's.
py::dict take_thresholds(const py::dict& keywords) {
  py::dict taken;
  for (const auto [name, value] : thresholds_to_dict({})) {
    if (keywords.contains(name)) taken[name] = keywords.attr("pop")(name);
  }
  const py::dict of_session = to_keywords({});
  for (const auto [name, value] : keywords) {
    if (of_session.contains(name)) continue;
    throw py::type_error("Monitor has no keyword '" + std::string(py::str(name)) +
                         "'; besides its own it takes Session's and the names of thresholds");
  }
  return taken;
}

std::shared_ptr<Monitor> open(const std::optional<std::variant<const Monitor*, Path>>& models,
                              const py::object& thresholds, const std::optional<Corners>& area,
                              bool full, const std::optional<std::variant<Model*, Path>>& eye_model,
                              const std::optional<Path>& speed, const py::kwargs& keywords) {
  dms::MonitorOptions options;
  static_cast<dms::Thresholds&>(options) = to_thresholds(thresholds, take_thresholds(keywords));
  if (area) options.search_area = Box{(*area)[0], (*area)[1], (*area)[2], (*area)[3]};
  options.full = full;
  const Monitor* loaded = nullptr;
  if (models && std::holds_alternative<Path>(*models)) {
    options.models = std::get<Path>(*models);
  } else if (models) {
    loaded = std::get<const Monitor*>(*models);
    if (!keywords.empty())
      throw InvalidInput("monitor: session options cannot be applied to another monitor's models");
  }
  options.session = loaded != nullptr ? loaded->options().session : to_session_options(keywords);
  return without_gil([&] {
    if (speed) options.speed.emplace(*speed);
    if (eye_model) {
      const Path* path = std::get_if<Path>(&*eye_model);
      options.eye_model =
          path != nullptr ? Model(*path, {}, options.session) : *std::get<Model*>(*eye_model);
    }
    return loaded != nullptr ? std::make_shared<Monitor>(*loaded, options)
                             : std::make_shared<Monitor>(options);
  });
}

py::tuple reduce(const Monitor& monitor) {
  const dms::MonitorOptions& options = monitor.options();
  py::dict keywords = to_keywords(options.session);
  keywords["thresholds"] = thresholds_to_dict(options);
  keywords["search_area"] = to_tuple(options.search_area);
  keywords["full"] = options.full;
  if (options.eye_model) keywords["eye_model"] = std::make_shared<Model>(*options.eye_model);
  if (options.speed) keywords["speed"] = options.speed->path();
  // Another machine keeps its cache elsewhere.
  std::optional<Path> models;
  if (options.models != dms::default_models_dir())
    models = std::filesystem::absolute(options.models);
  const py::object partial = py::module_::import("functools").attr("partial");
  return py::make_tuple(partial(py::type::of<Monitor>(), **keywords), py::make_tuple(models));
}

}  // namespace

void bind_dms(py::module_& module) {
  bind_dms_events(module);

  py::class_<Eye>(module, "Eye", py::is_final(),
                  "One eye's points, as x, y, z rows in frame pixels.")
      .def_property_readonly("contour", [](const Eye& eye) { return to_points(eye.contour); })
      .def_property_readonly("iris", [](const Eye& eye) { return to_points(eye.iris); })
      .def_readonly("aspect_ratio", &Eye::aspect_ratio);

  py::class_<State, dms::Assessment>(module, "State", py::is_final(),
                                     "What one frame shows, and what follows from it.")
      .def_readonly("face", &State::face)
      .def_property_readonly("box", [](const State& state) { return to_tuple(state.box); })
      .def_property_readonly("landmarks",
                             [](const State& state) { return to_points(state.landmarks); })
      .def_readonly("left_eye", &State::left_eye)
      .def_readonly("right_eye", &State::right_eye)
      .def_property_readonly("signals",
                             [](const State& state) { return signals_to_dict(state.signals); })
      .def("__repr__", [](const State& state) {
        return py::str("<State face={} eyes={} openness={}>")
            .format(state.face, name_of(state.eyes), state.openness);
      });

  module.def("_state_fields", state_fields, "state"_a, py::kw_only(), "landmarks"_a,
             "The fields of a JSON line.");

  py::class_<Monitor, Task, std::shared_ptr<Monitor>>(
      module, "Monitor", py::is_final(),
      "Follows one driver and raises events. Use one for each camera: given another monitor as "
      "`models`, it shares that one's sessions. Further keywords are thresholds, or Session's.")
      .def(py::init(&open), "models"_a = py::none(), py::kw_only(), "thresholds"_a = py::none(),
           "search_area"_a = py::none(), "full"_a = false, "eye_model"_a = py::none(),
           "speed"_a = py::none())
      .def_property_readonly(
          "thresholds",
          [](const Monitor& monitor) { return thresholds_to_dict(monitor.options()); })
      .def_property("speed_kmh", &Monitor::speed_kmh, &Monitor::set_speed_kmh)
      .def("__reduce__", reduce, "Pickles the configuration: no weights, and nothing learned.")
      .def(
          "__call__",
          [](Monitor& monitor, const py::object& given) {
            const Frame frame = to_frame(given);
            return without_gil([&] { return monitor(frame); });
          },
          "frame"_a)
      .def("reset", &Monitor::reset, py::call_guard<ReleaseGil>(),
           "Forgets the face, what was learned of it and every timer, as before a new recording.");

  module.def(
      "face_parts_inputs",
      [](const py::dict& outputs) {
        return to_dict(dms::face_parts_inputs(to_named_tensors(outputs, {})));
      },
      "trunk_outputs"_a,
      "The inputs of face_parts, cut from face_trunk's outputs for one face: for calibration.");

  module.def("default_models_dir", dms::default_models_dir,
             "Where `edgert models fetch` puts the models.");
}

}  // namespace edgert::python
