// Conversions that several binding files need. Every one of them includes this header, so that all
// see the same type casters.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <limits>
#include <string>
#include <type_traits>
#include <vector>

#include "edgert/edgert.h"
#include "gil.h"

namespace edgert::python {

namespace py = pybind11;
using namespace pybind11::literals;

// An int argument for which 10**12 is an InvalidInput and not a failure to find an overload.
struct Int {
  int value = 0;

  operator int() const { return value; }  // NOLINT(google-explicit-constructor)
};

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

// Carries a Python exception through C++ threads.
struct PythonError : std::exception {
  explicit PythonError(const py::error_already_set& raised);
  const char* what() const noexcept override { return text->c_str(); }

  std::shared_ptr<py::object> exception;
  std::shared_ptr<const std::string> text;  // For the log, which is written without the GIL.
};

// Tolerates bytes that are not UTF-8, which paths and models may hold.
py::str to_str(std::string_view text);
std::string type_name(py::handle object);
std::string describe(const py::array& array);  // "uint8 (480, 640, 3)"

py::dtype to_numpy(DType dtype);
// Takes a name, a NumPy dtype or a NumPy scalar type.
DType to_dtype(py::handle dtype);

// Shares the tensor's memory.
py::array to_array(const Tensor& tensor);
py::dict to_dict(const NamedTensors& tensors);
py::dict to_dict(const NamedFields& fields);
// Reads in place, or copies what is not contiguous. The tensor keeps the array alive.
Tensor to_tensor(py::handle array_like);
// Takes None, a dict by name, a list in the order of `inputs`, or one array.
NamedTensors to_named_tensors(py::handle given, const std::vector<TensorInfo>& inputs);
std::vector<Box> to_boxes(const Doubles& array);

// Takes a Frame or a Pillow image.
Frame to_frame(py::handle object);
bool is_batch(py::handle frames);
std::vector<Frame> to_frames(py::handle frames);

// Takes a Preprocess or its text.
Preprocess to_preprocess(const py::object& given);

// Session's keywords as options, with the libraries of installed wheels filled in, and back. The
// keywords leave those libraries out, since another machine may keep them elsewhere.
SessionOptions to_session_options(const py::dict& keywords);
py::dict to_keywords(const SessionOptions& options);

void bind_geometry(py::module_& module);
void bind_frame(py::module_& module);
void bind_preprocess(py::module_& module);
void bind_backends(py::module_& module);
void bind_session(py::module_& module);
void bind_log();
void bind_results(py::module_& module);
void bind_stream(py::module_& module);
void bind_model(py::module_& module);
void bind_pipeline(py::module_& module);
void bind_manifest(py::module_& module);
void bind_heads(py::module_& module);
void bind_tracker(py::module_& module);
void bind_dms(py::module_& module);
void bind_pickles();  // Of the classes that the others have bound.

}  // namespace edgert::python

namespace pybind11::detail {

template <>
struct type_caster<edgert::python::Int> {
  PYBIND11_TYPE_CASTER(edgert::python::Int, const_name("int"));

  bool load(handle source, bool /*convert*/) {
    if (PyIndex_Check(source.ptr()) == 0) return false;
    const Py_ssize_t number = PyNumber_AsSsize_t(source.ptr(), nullptr);
    if (PyErr_Occurred() != nullptr) throw error_already_set();
    if (number > std::numeric_limits<int>::max() || number < std::numeric_limits<int>::min()) {
      throw edgert::InvalidInput(std::string(str(source)) + " is out of range; sizes go up to " +
                                 std::to_string(edgert::kMaxSide) +
                                 " and other counts to 2147483647");
    }
    value.value = static_cast<int>(number);
    return true;
  }

  static handle cast(edgert::python::Int source, return_value_policy /*policy*/,
                     handle /*parent*/) {
    return PyLong_FromLong(source.value);
  }
};

// Enums cross as their names.
template <typename Enum>
struct named_enum_caster {
  PYBIND11_TYPE_CASTER(Enum, const_name("str"));

  bool load(handle source, bool /*convert*/) {
    if (!isinstance<str>(source)) return false;
    value = edgert::from_name<Enum>(source.cast<std::string>());
    return true;
  }

  static handle cast(Enum source, return_value_policy /*policy*/, handle /*parent*/) {
    return str(edgert::name_of(source)).release();
  }
};

#define EDGERT_CAST_BY_NAME(Enum) \
  template <>                     \
  struct type_caster<edgert::Enum> : named_enum_caster<edgert::Enum> {};

EDGERT_CAST_BY_NAME(Align)
EDGERT_CAST_BY_NAME(Border)
EDGERT_CAST_BY_NAME(BoxFormat)
EDGERT_CAST_BY_NAME(Color)
EDGERT_CAST_BY_NAME(ColorMatrix)
EDGERT_CAST_BY_NAME(ColorRange)
EDGERT_CAST_BY_NAME(CropOffset)
EDGERT_CAST_BY_NAME(Fit)
EDGERT_CAST_BY_NAME(HeadKind)
EDGERT_CAST_BY_NAME(Isa)
EDGERT_CAST_BY_NAME(Layout)
EDGERT_CAST_BY_NAME(Engine)
EDGERT_CAST_BY_NAME(Optimization)
EDGERT_CAST_BY_NAME(PixelFormat)
EDGERT_CAST_BY_NAME(Policy)
EDGERT_CAST_BY_NAME(Resize)

}  // namespace pybind11::detail
