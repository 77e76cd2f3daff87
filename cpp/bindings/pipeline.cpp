#include "answers.h"
#include "convert.h"

namespace edgert::python {
namespace {

std::shared_ptr<const Pipeline> second_of(const PipelineOptions& options) {
  return options.then ? std::get<std::shared_ptr<const Pipeline>>(options.then->pipeline) : nullptr;
}

std::optional<TrackerOptions> to_tracking(const py::object& track) {
  if (py::isinstance<Tracker>(track)) return track.cast<const Tracker&>().options();
  if (py::isinstance<py::bool_>(track))
    return track.cast<bool>() ? std::optional(TrackerOptions()) : std::nullopt;
  throw InvalidInput("pipeline: track is " + type_name(track) +
                     ", but True, False or a Tracker is needed");
}

decltype(SecondStage::pipeline) to_second(const py::object& then) {
  if (py::isinstance<Pipeline>(then)) return then.cast<std::shared_ptr<Pipeline>>();
  if (py::isinstance<Model>(then) || py::isinstance<Session>(then))
    return to_second(py::type::of<Pipeline>()(then));
  if (py::isinstance<py::str>(then) || py::hasattr(then, "__fspath__"))
    return then.cast<std::filesystem::path>();
  throw InvalidInput("pipeline: then is " + type_name(then) +
                     ", but a model's file, a Model or a Pipeline is needed");
}

std::shared_ptr<Pipeline> open_pipeline(const py::object& given,
                                        const std::optional<std::string>& head,
                                        const py::object& labels, const py::object& track,
                                        const py::object& then, double then_scale, bool then_square,
                                        const py::object& preprocess,
                                        const std::optional<std::string>& input, bool on_device,
                                        bool self_test, const py::kwargs& session_options) {
  PipelineOptions options;
  options.head = head.value_or("");
  if (!labels.is_none()) {
    const py::module_ methods = py::module_::import("edgert._native.toolkit_methods");
    options.labels = methods.attr("to_labels")(labels).cast<std::vector<std::string>>();
  }
  options.track = to_tracking(track);
  if (!then.is_none()) options.then = SecondStage{to_second(then), then_scale, then_square};
  if (then.is_none() && (then_scale != 1 || then_square))
    throw InvalidInput("pipeline: then_scale and then_square need `then`");

  const bool is_open = py::isinstance<Model>(given);
  if (is_open &&
      (!preprocess.is_none() || input || on_device || !self_test || !session_options.empty()))
    throw InvalidInput("pipeline: a model's options cannot be applied to one that is already open");
  const py::object opened =
      is_open ? given
              : py::type::of<Model>()(given, "preprocess"_a = preprocess, "input"_a = input,
                                      "on_device"_a = on_device, "self_test"_a = self_test,
                                      **session_options);
  const auto& model = opened.cast<const Model&>();
  return without_gil([&] { return std::make_shared<Pipeline>(model, options); });
}

py::object call_pipeline(const Pipeline& pipeline, const py::object& frame,
                         const std::optional<Region>& region,
                         const std::optional<std::vector<Region>>& regions) {
  if ((region && regions) || (is_batch(frame) && (region || regions)))
    throw InvalidInput("pipeline: give only one of a list of frames, `region` and `regions`");
  const std::vector<Frame> frames = to_frames(frame);
  if (!regions && !is_batch(frame))
    return to_python(without_gil([&] { return pipeline(frames[0], region); }));
  py::list answers;
  for (const Answer& answer : without_gil([&] {
         return regions ? pipeline.run_regions(frames[0], *regions) : pipeline.run_frames(frames);
       }))
    answers.append(to_python(answer));
  return std::move(answers);
}

py::list labels_of(const Pipeline& pipeline) {
  py::list labels;
  for (const std::string& label : pipeline.head().labels()) labels.append(to_str(label));
  return labels;
}

std::optional<Pipeline> then_of(const Pipeline& pipeline) {
  const std::shared_ptr<const Pipeline> second = second_of(pipeline.options());
  return second ? std::optional(*second) : std::nullopt;
}

py::tuple reduce_pipeline(const Pipeline& pipeline) {
  const PipelineOptions& options = pipeline.options();
  py::dict keywords("head"_a = options.head, "labels"_a = options.labels);
  if (options.track) keywords["track"] = Tracker(*options.track);
  if (options.then) {
    keywords["then"] = then_of(pipeline);
    keywords["then_scale"] = options.then->scale;
    keywords["then_square"] = options.then->square;
  }
  const py::object partial = py::module_::import("functools").attr("partial");
  return py::make_tuple(partial(py::type::of<Pipeline>(), **keywords),
                        py::make_tuple(Model(pipeline.model())));
}

}  // namespace

void bind_pipeline(py::module_& module) {
  const py::none none;
  py::class_<Pipeline, Task, std::shared_ptr<Pipeline>>(
      module, "Pipeline", py::is_final(), "A model with its head. Further keywords are Session's.")
      .def(py::init(&open_pipeline), "model"_a, py::kw_only(), "head"_a = none, "labels"_a = none,
           "track"_a = false, "then"_a = none, "then_scale"_a = 1.0, "then_square"_a = false,
           "preprocess"_a = none, "input"_a = none, "on_device"_a = false, "self_test"_a = true)
      .def_property_readonly("model", [](const Pipeline& self) { return self.model(); })
      .def_property_readonly("kind", [](const Pipeline& self) { return self.head().kind(); })
      .def_property_readonly(
          "head", [](const Pipeline& self) { return to_str(self.head().options().text()); })
      .def_property_readonly("labels", labels_of)
      .def_property_readonly("then", then_of)
      .def(
          "reset", [](const Pipeline& self) { without_gil([&] { self.reset(); }); },
          "Ends the tracks of direct calls.")
      .def("__repr__",
           [](const Pipeline& self) {
             return to_str("<Pipeline " + self.model().session().path().filename().string() + ": " +
                           self.head().options().text() + ">");
           })
      .def("__reduce__", reduce_pipeline,
           "Pickles the paths and the settings, but neither the weights nor the tracks.")
      .def("__call__", call_pipeline, "frame"_a, py::kw_only(), "region"_a = none,
           "regions"_a = none, "The answer for a frame, or a list for frames or regions.");
}

}  // namespace edgert::python
