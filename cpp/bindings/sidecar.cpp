#include "convert.h"

namespace edgert::python {
namespace {

using Path = std::filesystem::path;
using Shapes = std::vector<std::pair<std::string, Shape>>;

std::vector<StoredTensor> to_stored(const py::handle& shapes) {
  std::vector<StoredTensor> tensors;
  for (auto& [name, shape] : shapes.cast<Shapes>()) tensors.push_back({name, shape});
  return tensors;
}

py::list to_list(const std::vector<StoredTensor>& tensors) {
  py::list shapes;
  for (const auto& [name, shape] : tensors)
    shapes.append(py::make_tuple(to_str(name), py::tuple(py::cast(shape))));
  return shapes;
}

std::string text_of(const Path& model, const std::vector<py::dict>& given) {
  std::vector<StoredModel> models;
  for (const py::dict& each : given) {
    StoredModel& stored = models.emplace_back();
    stored.id = each["id"].cast<std::optional<std::uint32_t>>();
    stored.inputs = to_stored(each["inputs"]);
    stored.outputs = to_stored(each["outputs"]);
    for (const auto& [input, preprocess] :
         each["recipes"].cast<std::map<std::string, Preprocess>>())
      stored.recipes.emplace(input, preprocess.recipe());
  }
  return without_gil([&] { return sidecar_text(model, models); });
}

py::list read(const Path& model) {
  py::list models;
  for (const StoredModel& stored : without_gil([&] { return read_sidecar(model); })) {
    py::dict recipes;
    for (const auto& [input, recipe] : stored.recipes) recipes[to_str(input)] = Preprocess(recipe);
    models.append(py::dict("id"_a = stored.id, "inputs"_a = to_list(stored.inputs),
                           "outputs"_a = to_list(stored.outputs), "recipes"_a = recipes));
  }
  return models;
}

}  // namespace

void bind_sidecar(py::module_& module) {
  module.def("sidecar_path", sidecar_path, "model"_a, "Where a compiled model's recipe is kept.");
  module.def("sidecar_text", text_of, "model"_a, "models"_a,
             "The sidecar for the finished file `model`.");
  module.def("read_sidecar", read, "model"_a, "What a model's sidecar holds; empty without one.");
}

}  // namespace edgert::python
