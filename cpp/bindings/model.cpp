#include "convert.h"

namespace edgert::python {
namespace {

std::shared_ptr<Model> open_model(const py::object& model, const py::object& preprocess,
                                  const std::optional<std::string>& input, bool on_device,
                                  bool self_test, const py::kwargs& session_options) {
  ModelOptions options;
  options.input = input.value_or("");
  options.on_device = on_device;
  options.self_test = self_test;
  if (!preprocess.is_none()) {
    const Preprocess given = to_preprocess(preprocess);
    options.recipe = given.recipe();
    options.preprocess = given.options();
  }
  const bool is_open = py::isinstance<Session>(model);
  if (is_open && !session_options.empty()) {
    throw InvalidInput(
        "model: session options cannot be applied to a Session that is already open");
  }
  const py::object session = is_open ? model : py::type::of<Session>()(model, **session_options);
  const auto& opened = session.cast<const Session&>();
  return without_gil([&] { return std::make_shared<Model>(opened, options); });
}

py::dict call_model(const Model& model, const py::object& frame,
                    const std::optional<Region>& region,
                    const std::optional<std::vector<Region>>& regions, const py::object& inputs) {
  const bool batch = is_batch(frame);
  if ((batch ? 1 : 0) + (region ? 1 : 0) + (regions ? 1 : 0) > 1) {
    throw InvalidInput("model: give only one of a list of frames, `region` and `regions`");
  }
  const std::vector<Frame> frames = to_frames(frame);
  std::vector<TensorInfo> others;
  for (const TensorInfo& each : model.session().inputs()) {
    if (each.name != model.input().name) others.push_back(each);
  }
  const NamedTensors tensors = to_named_tensors(inputs, others);
  return to_dict(without_gil([&] {
    if (batch) return model.run_frames(frames, tensors);
    return regions ? model.run_regions(frames[0], *regions, tensors)
                   : model(frames[0], region, tensors);
  }));
}

py::tuple reduce_model(const Model& model) {
  py::dict keywords = to_keywords(model.session().options());
  keywords["preprocess"] = model.preprocess();
  keywords["input"] = to_str(model.input().name);
  keywords["on_device"] = model.on_device();
  if (!model.checks_itself()) keywords["self_test"] = false;
  const py::object partial = py::module_::import("functools").attr("partial");
  return py::make_tuple(partial(py::type::of<Model>(), **keywords),
                        py::make_tuple(model.session().path()));
}

}  // namespace

Preprocess to_preprocess(const py::object& given) {
  if (py::isinstance<py::str>(given))
    return py::type::of<Preprocess>().attr("parse")(given).cast<Preprocess>();
  if (py::isinstance<Preprocess>(given)) return given.cast<Preprocess>();
  throw InvalidInput("preprocess is " + type_name(given) +
                     ", but an edgert.Preprocess or its text is needed");
}

void bind_model(py::module_& module) {
  py::class_<Model, Task, std::shared_ptr<Model>>(
      module, "Model", py::is_final(), "A recipe and a session. Further keywords are Session's.")
      .def(py::init(&open_model), "model"_a, py::kw_only(), "preprocess"_a = py::none(),
           "input"_a = py::none(), "on_device"_a = false, "self_test"_a = true)
      .def_property_readonly("session", [](const Model& model) { return model.session(); })
      .def_property_readonly("preprocess", [](const Model& model) { return model.preprocess(); })
      .def_property_readonly("input", [](const Model& model) { return model.input(); })
      .def("__reduce__", reduce_model,
           "Pickles the path, the recipe and the options, not the weights.")
      .def("__call__", call_model, "frame"_a, py::kw_only(), "region"_a = py::none(),
           "regions"_a = py::none(), "inputs"_a = py::none(),
           "Runs a frame, a list of frames, or regions of a frame.");

  module.def(
      "last_operators",
      [](const std::filesystem::path& path) {
        py::dict operators;
        for (const auto& [name, output] : without_gil([&] { return read_graph_outputs(path); }))
          operators[to_str(name)] = to_str(output.last_operator);
        return operators;
      },
      "model"_a, "For each output of an ONNX file, the last operator that computes its values.");
}

}  // namespace edgert::python
