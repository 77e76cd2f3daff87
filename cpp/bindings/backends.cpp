#include "convert.h"

namespace edgert::python {

void bind_backends(py::module_& module) {
  py::class_<BackendOption>(module, "BackendOption", py::is_final(),
                            "A keyword of Session that only one backend reads.")
      .def_readonly("keyword", &BackendOption::keyword)
      .def_property_readonly("kind", [](const BackendOption& self) { return name_of(self.kind); })
      .def_readonly("help", &BackendOption::help);

  py::class_<BackendInfo>(module, "BackendInfo", py::is_final(),
                          "A runtime: which files it takes, and what it can do.")
      .def_readonly("name", &BackendInfo::name)
      .def_readonly("title", &BackendInfo::title)
      .def_readonly("suffix", &BackendInfo::suffix)
      .def_readonly("compiled", &BackendInfo::compiled)
      .def_readonly("holds_several_models", &BackendInfo::holds_several_models)
      .def_readonly("takes_frames", &BackendInfo::takes_frames)
      .def_readonly("runs_whole_graph", &BackendInfo::runs_whole_graph)
      .def_readonly("options", &BackendInfo::options)
      .def("__repr__", [](const BackendInfo& self) {
        return "<BackendInfo '" + std::string(self.name) + "'>";
      });
  // By reference, so that one backend is always the same object.
  module.def("backends", all_backends, py::return_value_policy::reference,
             "Every backend, ONNX Runtime first.");
  module.def("backend_for", backend_for, "path"_a, py::return_value_policy::reference,
             "The backend of a file, by its suffix alone.");
  module.def(
      "model_damage",
      [](const std::filesystem::path& path) {
        return without_gil([&] { return model_damage(path); });
      },
      "path"_a, "Why a compiled file is not whole, or None.");
  module.def(
      "weight_files",
      [](const std::filesystem::path& path) {
        return without_gil([&] { return weight_files(path); });
      },
      "path"_a, "The other files in which a model keeps its weights.");

  py::class_<DeviceInfo>(module, "DeviceInfo", py::is_final(),
                         "A device, with the library in use or why it cannot be used.")
      .def_readonly("name", &DeviceInfo::name)
      .def_readonly("available", &DeviceInfo::available)
      .def_property_readonly("detail", [](const DeviceInfo& info) { return to_str(info.detail); });
  module.def(
      "devices",
      [](const py::kwargs& keywords) {
        const SessionOptions chosen = to_session_options(keywords);
        return without_gil([&] { return devices(chosen); });
      },
      "What this machine can run models on. The keywords are Session's.");
}

}  // namespace edgert::python
