#include "convert.h"

namespace edgert::python {
namespace {

using Path = std::filesystem::path;
using GivenRecipes = std::map<std::string, py::object>;
using Shapes = std::vector<std::pair<std::string, Shape>>;
using Outlines = std::vector<std::tuple<std::string, py::object, Shape>>;

std::vector<TensorInfo> to_outlined(const Outlines& outlines) {
  std::vector<TensorInfo> infos;
  infos.reserve(outlines.size());
  for (const auto& [name, dtype, shape] : outlines)
    infos.push_back({name, to_dtype(dtype), shape, {}});
  return infos;
}

std::vector<StoredTensor> to_stored(const py::handle& shapes) {
  std::vector<StoredTensor> tensors;
  for (auto& [name, shape] : shapes.cast<Shapes>()) tensors.push_back({name, shape});
  return tensors;
}

py::list to_shape_list(const std::vector<StoredTensor>& tensors) {
  py::list shapes;
  for (const auto& [name, shape] : tensors)
    shapes.append(py::make_tuple(to_str(name), py::tuple(py::cast(shape))));
  return shapes;
}

Recipes to_recipes(const GivenRecipes& given) {
  Recipes recipes;
  for (const auto& [input, preprocess] : given)
    recipes.emplace(input, to_preprocess(preprocess).recipe());
  return recipes;
}

py::dict to_preprocessors(const Recipes& recipes) {
  py::dict found;
  for (const auto& [input, recipe] : recipes) found[to_str(input)] = Preprocess(recipe);
  return found;
}

std::string sidecar_of_entries(const Path& model, const std::vector<py::dict>& entries) {
  std::vector<StoredModel> models;
  models.reserve(entries.size());
  for (const py::dict& each : entries) {
    models.push_back({each["manifest"].cast<Manifest>(),
                      each["id"].cast<std::optional<std::uint32_t>>(), to_stored(each["inputs"]),
                      to_stored(each["outputs"])});
  }
  return without_gil([&] { return sidecar_text(model, models); });
}

py::list sidecar_entries(const Path& model) {
  py::list entries;
  for (const StoredModel& stored : without_gil([&] { return read_sidecar(model); })) {
    entries.append(py::dict("id"_a = stored.id, "inputs"_a = to_shape_list(stored.inputs),
                            "outputs"_a = to_shape_list(stored.outputs),
                            "manifest"_a = static_cast<const Manifest&>(stored)));
  }
  return entries;
}

}  // namespace

void bind_manifest(py::module_& module) {
  py::class_<Manifest>(module, "Manifest", py::is_final(),
                       "All that a model carries besides its graph.")
      .def(py::init([](const std::optional<GivenRecipes>& recipes,
                       const std::optional<Metadata>& session_options, const std::string& head,
                       std::vector<std::string> labels, std::string self_test, std::string tail) {
             Manifest manifest;
             manifest.head = HeadOptions::parse(head).text();
             manifest.labels = std::move(labels);
             manifest.self_test = std::move(self_test);
             manifest.tail = std::move(tail);
             if (recipes) manifest.recipes = to_recipes(*recipes);
             if (session_options) manifest.session_options = *session_options;
             return manifest;
           }),
           py::kw_only(), "recipes"_a = py::none(), "session_options"_a = py::none(), "head"_a = "",
           "labels"_a = py::tuple(), "self_test"_a = "", "tail"_a = "")
      .def_property_readonly(
          "recipes", [](const Manifest& manifest) { return to_preprocessors(manifest.recipes); })
      .def_readonly("session_options", &Manifest::session_options)
      .def_readonly("head", &Manifest::head)
      .def_readonly("labels", &Manifest::labels)
      .def_readonly("self_test", &Manifest::self_test)
      .def_readonly("tail", &Manifest::tail)
      .def_static(
          "of", [](const Session& session) { return session.manifest(); }, "session"_a)
      .def_static(
          "carried_by",
          [](const Metadata& metadata, const Outlines& inputs, const Outlines& outputs) {
            return Manifest::carried_by(metadata, to_outlined(inputs), to_outlined(outputs));
          },
          "metadata"_a, "inputs"_a, "outputs"_a)
      .def_static("without_makers_word", Manifest::without_makers_word, "metadata"_a)
      .def_static("from_metadata", Manifest::from_metadata, "metadata"_a)
      .def("to_metadata", &Manifest::to_metadata)
      .def_static("owns_key", Manifest::owns_key, "key"_a)
      .def("updated", &Manifest::updated, "changes"_a)
      .def("without_self_test",
           [](Manifest manifest) {
             manifest.self_test.clear();
             return manifest;
           })
      .def("with_outputs", &Manifest::with_outputs, "names"_a)
      .def("with_inputs", &Manifest::with_inputs, "names"_a)
      .def(
          "__eq__", [](const Manifest& a, const Manifest& b) { return a == b; }, py::is_operator());

  module.def(
      "recipes_from_metadata",
      [](const Metadata& metadata) { return to_preprocessors(recipes_from_metadata(metadata)); },
      "metadata"_a, "The recipes in a model's metadata, by input name.");
  module.def(
      "recipes_to_metadata",
      [](const GivenRecipes& recipes) { return recipes_to_metadata(to_recipes(recipes)); },
      "recipes"_a, "The ONNX metadata entries that store a recipe for each input name.");

  module.def("sidecar_path", sidecar_path, "model"_a, "Where a compiled model's manifest is kept.");
  module.def("sidecar_text", sidecar_of_entries, "model"_a, "models"_a,
             "The sidecar for the finished file `model`.");
  module.def("read_sidecar", sidecar_entries, "model"_a,
             "What a model's sidecar holds; empty without one.");
}

}  // namespace edgert::python
