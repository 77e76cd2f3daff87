#include <variant>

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

using Text = std::map<std::string, std::string>;
using Plugins = std::map<std::string, Path>;
using Devices = std::variant<std::string, std::vector<std::string>>;

std::string joined(const Devices& devices) {
  if (const auto* one = std::get_if<std::string>(&devices)) return *one;
  std::string text;
  for (const std::string& each : std::get<std::vector<std::string>>(devices))
    text += (text.empty() ? "" : ",") + each;
  if (text.empty()) throw InvalidInput("session: the list of devices is empty");
  return text;
}

py::module_ wheel_libraries() { return py::module_::import("edgert._native.libraries"); }

// The library of an installed wheel, unless the user has chosen one.
Path library(const char* keyword, const std::optional<Path>& given) {
  const py::object found = wheel_libraries().attr("choose_library")(keyword, given);
  return found.is_none() ? Path() : found.cast<Path>();
}

Plugins installed_plugins() {
  return wheel_libraries().attr("installed_plugins")().cast<Plugins>();
}

SessionOptions make_options(
    const std::optional<Devices>& device, Engine engine, double timeout, Int threads,
    Int inter_threads, Optimization optimization, const std::optional<Text>& config,
    const std::optional<Text>& provider_options, const std::optional<Plugins>& plugins, bool strict,
    const std::optional<Path>& cache_dir, const std::optional<Path>& ort_library, bool blocking,
    const std::optional<Path>& acl_library, std::optional<Int> model_id,
    const std::optional<Path>& firmware, const std::optional<Path>& kplus_library) {
  SessionOptions options;
  options.device = device ? joined(*device) : "";
  options.engine = engine;
  options.timeout = timeout;
  options.threads = threads;
  options.inter_threads = inter_threads;
  options.optimization = optimization;
  options.config = config.value_or(Text());
  options.provider_options = provider_options.value_or(Text());
  options.plugins = plugins.value_or(Plugins());
  options.plugins.merge(installed_plugins());
  options.strict = strict;
  options.cache_dir = cache_dir.value_or(Path());
  options.ort_library = library("ort_library", ort_library);
  options.blocking = blocking;
  options.acl_library = acl_library.value_or(Path());
  if (model_id && *model_id < 0) throw InvalidInput("session: model_id cannot be negative");
  if (model_id) options.model_id = int{*model_id};
  options.firmware = firmware.value_or(Path());
  options.kplus_library = library("kplus_library", kplus_library);
  return options;
}

// Calls define() with the keywords of make_options().
template <typename Define>
void with_keywords(const Define& define) {
  const py::none none;
  define(py::kw_only(), "device"_a = none, "engine"_a = "auto",
         "timeout"_a = SessionOptions().timeout, "threads"_a = 1, "inter_threads"_a = 1,
         "optimization"_a = "all", "config"_a = none, "provider_options"_a = none,
         "plugins"_a = none, "strict"_a = false, "cache_dir"_a = none, "ort_library"_a = none,
         "blocking"_a = false, "acl_library"_a = none, "model_id"_a = none, "firmware"_a = none,
         "kplus_library"_a = none);
}

// A function of a path and make()'s arguments, which opens a session.
template <typename... Keywords>
auto opener(SessionOptions (*make)(Keywords...)) {
  return [make](const Path& path, Keywords... keywords) {
    const SessionOptions options = make(keywords...);
    Session session = without_gil([&] { return Session(path, options); });
    for (const std::string& warning : session.warnings())
      py::module_::import("warnings").attr("warn")(to_str(warning));
    return session;
  };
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

SessionOptions to_session_options(const py::dict& keywords) {
  return py::type::of<SessionOptions>()(**keywords).cast<SessionOptions>();
}

py::dict to_keywords(const SessionOptions& options) {
  const auto unless = [](const Path& path, const Path& usual = {}) {
    return path == usual || path.empty() ? std::nullopt : std::optional(path);
  };
  Plugins plugins = options.plugins;
  for (const auto& [name, path] : installed_plugins()) {
    if (plugins.count(name) != 0 && plugins[name] == path) plugins.erase(name);
  }
  return py::dict("device"_a = options.device, "engine"_a = options.engine,
                  "timeout"_a = options.timeout, "threads"_a = options.threads,
                  "inter_threads"_a = options.inter_threads,
                  "optimization"_a = options.optimization, "config"_a = options.config,
                  "provider_options"_a = options.provider_options, "plugins"_a = plugins,
                  "strict"_a = options.strict, "cache_dir"_a = unless(options.cache_dir),
                  "ort_library"_a = unless(options.ort_library, library("ort_library", {})),
                  "blocking"_a = options.blocking, "acl_library"_a = unless(options.acl_library),
                  "model_id"_a = options.model_id, "firmware"_a = unless(options.firmware),
                  "kplus_library"_a = unless(options.kplus_library, library("kplus_library", {})));
}

void bind_session(py::module_& module) {
  py::class_<SessionOptions> options(module, "_SessionOptions");
  with_keywords(
      [&](const auto&... keywords) { options.def(py::init(&make_options), keywords...); });

  py::class_<TensorInfo>(module, "TensorInfo", py::is_final(),
                         "An input or output. A free dimension is its name, or None.")
      .def_property_readonly("name", [](const TensorInfo& info) { return to_str(info.name); })
      .def_property_readonly("shape", shape_of)
      .def_property_readonly("dtype", [](const TensorInfo& info) { return to_numpy(info.dtype); })
      .def("__repr__", [](const TensorInfo& info) {
        return to_str("<TensorInfo '" + info.name + "' " + info.describe() + ">");
      });

  bind_request(module);

  py::class_<Session> sessions(module, "Session", py::is_final(),
                               "A loaded model on one device. Safe to call from several threads.");
  with_keywords([&](const auto&... keywords) {
    sessions.def(py::init(opener(&make_options)), "path"_a, keywords...);
  });
  sessions.def_property_readonly("path", &Session::path)
      .def_property_readonly("placement", &Session::placement)
      .def_property_readonly("backend", &Session::backend, py::return_value_policy::reference)
      .def_property_readonly("device", &Session::device)
      .def_property_readonly("engine", &Session::engine)
      .def_property_readonly("engine_reason",
                             [](const Session& session) -> py::object {
                               const std::string reason = session.engine_reason();
                               return reason.empty() ? py::object(py::none()) : to_str(reason);
                             })
      .def_property_readonly("options",
                             [](const Session& session) { return to_keywords(session.options()); })
      .def_property_readonly("emulated", &Session::emulated)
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
}

}  // namespace edgert::python
