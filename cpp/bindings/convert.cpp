#include "convert.h"

#include <array>

namespace edgert::python {
namespace {

struct NumpyType {
  DType dtype;
  char kind;
  int number;  // NumPy's own, which is the quickest way to a dtype object.
};

template <typename Element>
constexpr NumpyType native(DType dtype, char kind) {
  return {dtype, kind, py::dtype::num_of<Element>()};
}

constexpr int kNumpyHalf = 23;
constexpr std::array kNumpyTypes{
    native<float>(DType::kFloat32, 'f'),        NumpyType{DType::kFloat16, 'f', kNumpyHalf},
    native<double>(DType::kFloat64, 'f'),       native<std::int8_t>(DType::kInt8, 'i'),
    native<std::int16_t>(DType::kInt16, 'i'),   native<std::int32_t>(DType::kInt32, 'i'),
    native<std::int64_t>(DType::kInt64, 'i'),   native<std::uint8_t>(DType::kUint8, 'u'),
    native<std::uint16_t>(DType::kUint16, 'u'), native<std::uint32_t>(DType::kUint32, 'u'),
    native<std::uint64_t>(DType::kUint64, 'u'), native<bool>(DType::kBool, 'b')};

}  // namespace

PythonError::PythonError(const py::error_already_set& raised) : exception(share(raised.value())) {
  if (raised.trace()) PyException_SetTraceback(raised.value().ptr(), raised.trace().ptr());
  const std::string_view with_traceback = raised.what();
  text = std::make_shared<std::string>(with_traceback.substr(0, with_traceback.find('\n')));
}

py::str to_str(std::string_view text) {
  return py::reinterpret_steal<py::str>(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

std::string type_name(py::handle object) { return py::str(py::type::of(object).attr("__name__")); }

std::string describe(const py::array& array) {
  return std::string(py::str(array.dtype())) + " " +
         to_string(Shape(array.shape(), array.shape() + array.ndim()));
}

py::dtype to_numpy(DType dtype) {
  for (const NumpyType& each : kNumpyTypes) {
    if (each.dtype == dtype) return py::dtype(each.number);
  }
  return py::module_::import("edgert._native.dtypes").attr("bfloat16")();
}

DType to_dtype(py::handle dtype) {
  if (py::isinstance<py::str>(dtype)) return from_name<DType>(dtype.cast<std::string>());
  const auto type = py::dtype::from_args(py::reinterpret_borrow<py::object>(dtype));
  for (const NumpyType& each : kNumpyTypes) {
    const auto size = static_cast<py::ssize_t>(element_size(each.dtype));
    if (each.kind == type.kind() && size == type.itemsize() && type.byteorder() != '>')
      return each.dtype;
  }
  return from_name<DType>(std::string(py::str(type)));
}

py::array to_array(const Tensor& tensor) {
  auto owner = std::make_unique<std::shared_ptr<void>>(tensor.owner());
  const py::capsule base(owner.get(),
                         [](void* held) { delete static_cast<std::shared_ptr<void>*>(held); });
  [[maybe_unused]] const auto* adopted = owner.release();
  return {to_numpy(tensor.dtype()), tensor.shape(), tensor.data(), base};
}

py::dict to_dict(const NamedTensors& tensors) {
  py::dict dict;
  for (const auto& [name, tensor] : tensors) dict[to_str(name)] = to_array(tensor);
  return dict;
}

Tensor to_tensor(py::handle array_like) {
  constexpr int kAligned = 0x100;  // NPY_ARRAY_ALIGNED
  py::array array = py::array::ensure(array_like, py::array::c_style | kAligned);
  if (!array || array.dtype().kind() == 'O') {
    throw InvalidInput("got " + type_name(array_like) + ", but an array of numbers is needed" +
                       (py::isinstance<Frame>(array_like) ? "; a Model takes frames" : ""));
  }
  const DType dtype = to_dtype(array.dtype());
  Shape shape(array.shape(), array.shape() + array.ndim());
  void* data = const_cast<void*>(array.data());  // Inputs are only read.
  return {dtype, std::move(shape), data, share(std::move(array))};
}

NamedTensors to_named_tensors(py::handle given, const std::vector<TensorInfo>& inputs) {
  NamedTensors tensors;
  if (given.is_none()) return tensors;
  if (py::isinstance<py::dict>(given) ||
      (!py::isinstance<py::array>(given) && py::hasattr(given, "keys"))) {
    for (const auto [name, value] : py::dict(py::reinterpret_borrow<py::object>(given))) {
      tensors.push_back({py::str(name), to_tensor(value)});
    }
    return tensors;
  }
  const std::size_t count = is_batch(given) ? py::len(given) : 1;
  if (count > inputs.size()) {
    throw InvalidInput("got " + std::to_string(count) + " arrays, but the model has " +
                       std::to_string(inputs.size()) + " input(s)");
  }
  for (std::size_t i = 0; i < count; ++i) {
    tensors.push_back(
        {inputs[i].name, is_batch(given) ? to_tensor(given[py::int_(i)]) : to_tensor(given)});
  }
  return tensors;
}

std::vector<Box> to_boxes(const Doubles& array) {
  if (array.size() != 0 && (array.ndim() == 0 || array.shape(array.ndim() - 1) != 4)) {
    throw InvalidInput("boxes are " + describe(array) + ", but (N, 4) is needed: x1, y1, x2, y2");
  }
  std::vector<Box> boxes;
  for (const double* at = array.data(); at != array.data() + array.size(); at += 4) {
    boxes.push_back({at[0], at[1], at[2], at[3]});
  }
  return boxes;
}

Frame to_frame(py::handle object) {
  if (py::isinstance<Frame>(object)) return object.cast<Frame>();
  if (py::isinstance<py::array>(object)) {
    throw InvalidInput(
        "got a bare array, whose channel order is unknown; wrap it, as in edgert.Frame(array, "
        "\"bgr\") "
        "for OpenCV's images or edgert.Frame(array, \"rgb\")");
  }
  if (py::hasattr(object, "getbands")) {
    const py::module_ pillow = py::module_::import("edgert._native.pillow");
    return pillow.attr("frame_from_pillow")(object).cast<Frame>();
  }
  throw InvalidInput(
      "got " + type_name(object) + ", but an edgert.Frame or a Pillow image is needed" +
      (py::isinstance<py::str>(object) ? "; edgert.read_image(path) reads a file" : ""));
}

bool is_batch(py::handle frames) {
  return py::isinstance<py::list>(frames) || py::isinstance<py::tuple>(frames);
}

std::vector<Frame> to_frames(py::handle frames) {
  if (!is_batch(frames)) return {to_frame(frames)};
  std::vector<Frame> converted;
  for (const py::handle each : frames) converted.push_back(to_frame(each));
  return converted;
}

}  // namespace edgert::python
