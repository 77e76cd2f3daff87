#include "convert.h"
#include "lines.h"
#include "self_test.h"

namespace edgert::python {
namespace {

void raise(const char* type, const std::exception& error) {
  py::set_error(py::module_::import("edgert._errors").attr(type), to_str(error.what()));
}

void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const PythonError& error) {
    py::set_error(py::type::of(*error.exception), *error.exception);
  } catch (const InvalidInput& error) {
    raise("InvalidInput", error);
  } catch (const FileNotFound& error) {
    raise("FileNotFound", error);
  } catch (const ModelError& error) {
    raise("ModelError", error);
  } catch (const DeviceUnavailable& error) {
    raise("DeviceUnavailable", error);
  } catch (const DeviceError& error) {
    raise("DeviceError", error);
  } catch (const Timeout& error) {
    raise("Timeout", error);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

// Under protocols 0 and 1, Python builds an instance of pybind11's base class, which aborts the
// process. What protocol 2 reduces an object to can be written in those too.
void pickle_as_protocol_2(const py::module_& module) {
  const auto reduce = [](const py::object& self, int protocol) {
    return py::handle(reinterpret_cast<PyObject*>(&PyBaseObject_Type))
        .attr("__reduce_ex__")(self, std::max(protocol, 2));
  };
  for (const auto [name, member] : module.attr("__dict__").cast<py::dict>()) {
    if (py::isinstance<py::type>(member))
      member.attr("__reduce_ex__") = py::cpp_function(reduce, py::is_method(member));
  }
}

// The stubs make these classes generic, and an annotation such as Result[State] is evaluated too.
void allow_type_arguments(const py::module_& module) {
  const py::object alias = py::module_::import("types").attr("GenericAlias");
  const py::object as_class_method = py::module_::import("builtins").attr("classmethod");
  for (const char* name : {"Result", "Stream", "Task"})
    module.attr(name).attr("__class_getitem__") = as_class_method(alias);
}

}  // namespace
}  // namespace edgert::python

PYBIND11_MODULE(_core, module) {
  using namespace edgert::python;
  py::register_local_exception_translator(translate);
  module.attr("__version__") = edgert::version();
  module.attr("MAX_SIDE") = edgert::kMaxSide;
  module.def("active_isa", edgert::active_isa, "The instruction set that preprocessing uses.");
  module.def("supported_isas", edgert::supported_isas,
             "The instruction sets that this machine can run.");
  py::class_<edgert::ForkDetector>(module, "ForkDetector", py::is_final(),
                                   "Remembers the process that made it.")
      .def(py::init())
      .def_property_readonly("forked", &edgert::ForkDetector::forked);
  module.def(
      "_abandon", [](const py::handle& object) { object.inc_ref(); }, "held"_a,
      "Keeps an object from ever being freed, even as the interpreter ends.");
  bind_log();  // First, so that it is the last to end at exit.
  // Before the streams' handler is registered, so that it runs once they have stopped.
  py::module_::import("atexit").attr("register")(
      py::cpp_function(edgert::shutdown_devices, py::call_guard<py::gil_scoped_release>()));
  bind_geometry(module);
  bind_tracker(module);
  bind_frame(module);
  bind_preprocess(module);
  bind_backends(module);
  bind_session(module);
  bind_results(module);
  bind_stream(module);
  bind_model(module);
  bind_pipeline(module);
  bind_manifest(module);
  bind_self_test(module);
  bind_heads(module);
  bind_dms(module);
  bind_lines(module);
  bind_pickles();
  pickle_as_protocol_2(module);
  allow_type_arguments(module);
}
