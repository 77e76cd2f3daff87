#include "convert.h"

namespace edgert::python {
namespace {

using Path = std::filesystem::path;

// As ONNX Runtime shows it: a free dimension is its name, or None.
py::tuple shape_of(const TensorInfo& info) {
  py::tuple shape(info.shape.size());
  for (std::size_t i = 0; i < info.shape.size(); ++i) {
    const py::object free =
        info.dim_names[i].empty() ? py::object(py::none()) : to_str(info.dim_names[i]);
    shape[i] = info.shape[i] >= 0 ? py::int_(info.shape[i]) : free;
  }
  return shape;
}

Session open(const Path& path, const std::optional<std::string>& device, Int threads,
             Int inter_threads, Optimization optimization, const std::optional<Metadata>& config,
             const std::optional<Path>& ort_library) {
  SessionOptions options = session_options(device, threads, ort_library);
  options.inter_threads = inter_threads;
  options.optimization = optimization;
  options.config = config.value_or(Metadata());
  return without_gil([&] { return Session(path, options); });
}

// A Request does not list its inputs, which giving them by position needs.
struct BoundRequest {
  Session session;
  Request request;
};

void bind_request(py::module_& module) {
  py::class_<BoundRequest>(module, "Request", py::is_final(),
                           "One set of input buffers on the device.")
      .def(
          "input",
          [](BoundRequest& self, const std::string& name, const std::optional<Shape>& shape) {
            return to_array(without_gil([&] {
              return shape ? self.request.input(name, *shape) : self.request.input(name);
            }));
          },
          "name"_a, "shape"_a = py::none(),
          "The buffer to write an input into. A free dimension needs `shape`.")
      .def(
          "start",
          [](BoundRequest& self, const py::object& inputs) {
            const NamedTensors tensors = to_named_tensors(inputs, self.session.inputs());
            without_gil([&] { self.request.start(tensors); });
          },
          "inputs"_a = py::none(),
          "Begins a run. `inputs` stand in for the request's own buffers, this once.")
      .def(
          "wait",
          [](BoundRequest& self) {
            return to_dict(without_gil([&] { return self.request.wait(); }));
          },
          "Ends the run. The outputs are the caller's to keep.")
      .def(
          "output",
          [](BoundRequest& self, const std::string& name) {
            return to_array(without_gil([&] { return self.request.output(name); }));
          },
          "name"_a, "An output of the last finished run.");
}

}  // namespace

void bind_session(py::module_& module) {
  py::class_<TensorInfo>(module, "TensorInfo", py::is_final(),
                         "An input or output. A free dimension is its name, or None.")
      .def_property_readonly("name", [](const TensorInfo& info) { return to_str(info.name); })
      .def_property_readonly("shape", shape_of)
      .def_property_readonly("dtype", [](const TensorInfo& info) { return to_numpy(info.dtype); })
      .def("__repr__", [](const TensorInfo& info) {
        return to_str("<TensorInfo '" + info.name + "' " + info.describe() + ">");
      });

  bind_request(module);

  py::class_<Session>(module, "Session", py::is_final(),
                      "A loaded model on one device. Safe to call from several threads.")
      .def(py::init(&open), "path"_a, py::kw_only(), "device"_a = py::none(), "threads"_a = 1,
           "inter_threads"_a = 1, "optimization"_a = "all", "config"_a = py::none(),
           "ort_library"_a = py::none())
      .def_property_readonly("path", &Session::path)
      .def_property_readonly("device", &Session::device)
      .def_property_readonly("inputs", [](const Session& session) { return session.inputs(); })
      .def_property_readonly("outputs", [](const Session& session) { return session.outputs(); })
      .def_property_readonly("metadata",
                             [](const Session& session) {
                               py::dict entries;
                               for (const auto& [key, value] : session.metadata())
                                 entries[to_str(key)] = to_str(value);
                               return entries;
                             })
      .def(
          "run",
          [](const Session& session, const py::object& inputs) {
            const NamedTensors tensors = to_named_tensors(inputs, session.inputs());
            return to_dict(without_gil([&] { return session.run(tensors); }));
          },
          "inputs"_a,
          "Takes a dict by name, a list in order or one array. The outputs are the caller's to "
          "keep.")
      .def(
          "request",
          [](const Session& session) { return BoundRequest{session, session.request()}; },
          "A new set of input buffers.");

  py::class_<DeviceInfo>(module, "DeviceInfo", py::is_final(),
                         "A device, with the library in use or why it cannot be used.")
      .def_readonly("name", &DeviceInfo::name)
      .def_readonly("available", &DeviceInfo::available)
      .def_property_readonly("detail", [](const DeviceInfo& info) { return to_str(info.detail); });
  module.def(
      "devices",
      [](const std::optional<Path>& ort_library) {
        return devices(session_options({}, 1, ort_library));
      },
      py::kw_only(), "ort_library"_a = py::none(), "What this machine can run models on.");
}

}  // namespace edgert::python
