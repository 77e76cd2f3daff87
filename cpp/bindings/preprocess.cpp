#include "convert.h"

namespace edgert::python {
namespace {

Preprocess make(const Recipe& recipe, const PreprocessOptions& options) {
  Preprocess made(recipe, options);
  for (const std::string& warning : recipe.warnings()) {
    if (PyErr_WarnEx(PyExc_UserWarning, warning.c_str(), 1) != 0) throw py::error_already_set();
  }
  return made;
}

std::vector<double> to_values(const Doubles& values) {
  return {values.data(), values.data() + values.size()};
}

py::tuple per_channel(const Preprocess& pre, const std::vector<double>& values) {
  py::tuple tuple(pre.recipe().channels());
  for (std::size_t c = 0; c < tuple.size(); ++c) tuple[c] = values[c % values.size()];
  return tuple;
}

Tensor writable_view(const py::object& out) {
  if (!py::isinstance<py::array>(out)) {
    throw InvalidInput("preprocess: out is " + type_name(out) + ", but a NumPy array is needed");
  }
  auto array = py::reinterpret_borrow<py::array>(out);
  if (!array.writeable() || (array.flags() & py::array::c_style) == 0) {
    throw InvalidInput(std::string("preprocess: out is ") +
                       (array.writeable() ? "not contiguous" : "read-only") +
                       ", but it is written in place, in C order");
  }
  Shape shape(array.shape(), array.shape() + array.ndim());
  if (shape.size() == 3) shape.insert(shape.begin(), 1);  // One item of the caller's own batch.
  return {to_dtype(array.dtype()), std::move(shape), array.mutable_data()};
}

py::object call(const Preprocess& pre, const py::object& frame, const py::object& out,
                const std::optional<Region>& region,
                const std::optional<std::vector<Region>>& regions) {
  const std::vector<Frame> frames = to_frames(frame);
  if (regions && (region || (is_batch(frame) && regions->size() != frames.size()))) {
    throw InvalidInput(
        "preprocess: give `region`, or `regions` with one frame or with one frame each");
  }
  const auto count = static_cast<std::int64_t>(regions ? regions->size() : frames.size());
  const Tensor tensor = out.is_none() ? Tensor(pre.dtype(), pre.shape(count)) : writable_view(out);
  if (tensor.shape().size() == 4 && tensor.shape()[0] != count) {
    throw InvalidInput("preprocess: out is " + to_string(tensor.shape()) + ", but " +
                       to_string(pre.shape(count)) + " is needed");
  }
  without_gil([&] {
    for (std::int64_t i = 0; i < count; ++i)
      pre.run(frames[i % frames.size()], tensor, regions ? (*regions)[i] : region, i);
  });
  return out.is_none() ? to_array(tensor) : out;
}

template <auto kField>
auto field(const Preprocess& pre) {
  return pre.recipe().*kField;
}

py::object toolkit_method(const char* name) {
  return py::module_::import("edgert._native.toolkit_methods").attr(name);
}

}  // namespace

void bind_preprocess(py::module_& module) {
  py::class_<Preprocess>(
      module, "Preprocess", py::is_final(),
      "Turns frames into tensors in one pass: value = (pixel * scale - mean) / std.")
      .def(py::init([](std::optional<Int> width, std::optional<Int> height, Color color,
                       Resize resize, Fit fit, Align align, std::optional<Int> short_side,
                       CropOffset crop_offset, const Doubles& pad, Border border, double scale,
                       const Doubles& mean, const Doubles& std, std::optional<Layout> layout,
                       const py::object& dtype, std::optional<double> quant_scale,
                       std::optional<Int> zero_point, Int threads, std::optional<Isa> isa) {
             const auto type = dtype.is_none() ? std::nullopt : std::optional(to_dtype(dtype));
             return make({width, height, color, resize, fit, short_side, crop_offset,
                          to_values(pad), border, scale, to_values(mean), to_values(std), layout,
                          type, quant_scale, zero_point, align},
                         {threads, isa});
           }),
           "width"_a = py::none(), "height"_a = py::none(), py::kw_only(), "color"_a = "rgb",
           "resize"_a = "linear", "fit"_a = "stretch", "align"_a = "centre",
           "short_side"_a = py::none(), "crop_offset"_a = "round", "pad"_a = 0.0,
           "border"_a = "pad", "scale"_a = 1.0, "mean"_a = 0.0, "std"_a = 1.0,
           "layout"_a = py::none(), "dtype"_a = py::none(), "quant_scale"_a = py::none(),
           "zero_point"_a = py::none(), "threads"_a = 1, "isa"_a = py::none())
      .def_static(
          "parse",
          [](std::string_view text, Int threads, std::optional<Isa> isa) {
            return make(Recipe::parse(text), {threads, isa});
          },
          "text"_a, py::kw_only(), "threads"_a = 1, "isa"_a = py::none(),
          "Reads the one-line recipe that str() writes.")
      .def("__call__", call, "frame"_a, py::kw_only(), "out"_a = py::none(),
           "region"_a = py::none(), "regions"_a = py::none(),
           "Returns a new tensor, or fills `out`. A list of frames or of regions is a batch.")
      .def(
          "transform",
          [](const Preprocess& pre, const py::object& frame, const std::optional<Region>& region) {
            return pre.transform(to_frame(frame), region);
          },
          "frame"_a, "region"_a = py::none(),
          "The map from the tensor's coordinates back to the frame's.")
      .def_static(
          "from_transform",
          [](const py::object& transform) { return toolkit_method("from_transform")(transform); },
          "transform"_a, "The recipe that reproduces a callable from a Pillow image to a tensor.")
      .def(
          "diagnose",
          [](const py::object& self, const py::object& frame, const py::object& expected) {
            return toolkit_method("diagnose")(self, to_frame(frame), expected);
          },
          "frame"_a, "expected"_a,
          "Names why this recipe's tensor for `frame` differs from `expected`.")
      .def_property_readonly("width", field<&Recipe::width>)
      .def_property_readonly("height", field<&Recipe::height>)
      .def_property_readonly("color", field<&Recipe::color>)
      .def_property_readonly("resize", field<&Recipe::resize>)
      .def_property_readonly("fit", field<&Recipe::fit>)
      .def_property_readonly("align", field<&Recipe::align>)
      .def_property_readonly("short_side", field<&Recipe::short_side>)
      .def_property_readonly("crop_offset", field<&Recipe::crop_offset>)
      .def_property_readonly(
          "pad", [](const Preprocess& pre) { return per_channel(pre, pre.recipe().pad); })
      .def_property_readonly("border", field<&Recipe::border>)
      .def_property_readonly("scale", field<&Recipe::scale>)
      .def_property_readonly(
          "mean", [](const Preprocess& pre) { return per_channel(pre, pre.recipe().mean); })
      .def_property_readonly(
          "std", [](const Preprocess& pre) { return per_channel(pre, pre.recipe().std); })
      .def_property_readonly("layout", field<&Recipe::layout>)
      .def_property_readonly("dtype",
                             [](const Preprocess& pre) {
                               return pre.recipe().dtype ? std::optional(name_of(pre.dtype()))
                                                         : std::nullopt;
                             })
      .def_property_readonly("quant_scale", field<&Recipe::quant_scale>)
      .def_property_readonly("zero_point", field<&Recipe::zero_point>)
      .def_property_readonly("threads", [](const Preprocess& pre) { return pre.options().threads; })
      .def_property_readonly("isa", [](const Preprocess& pre) { return pre.options().isa; })
      .def_property_readonly("shape",
                             [](const Preprocess& pre) { return py::tuple(py::cast(pre.shape())); })
      .def(
          "__eq__",
          [](const Preprocess& a, const Preprocess& b) { return a.recipe() == b.recipe(); },
          py::is_operator())
      .def("__hash__", [](const Preprocess& pre) { return py::hash(py::str(pre.recipe().text())); })
      .def("__str__", [](const Preprocess& pre) { return pre.recipe().text(); })
      .def("__repr__",
           [](const Preprocess& pre) { return "Preprocess.parse('" + pre.recipe().text() + "')"; })
      .def(py::pickle(
          [](const Preprocess& pre) {
            return std::pair(pre.recipe().text(), pre.options().threads);
          },
          [](const std::pair<std::string, int>& state) {
            return Preprocess(Recipe::parse(state.first), {state.second, std::nullopt});
          }));
}

}  // namespace edgert::python
