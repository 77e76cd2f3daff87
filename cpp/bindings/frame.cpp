#include <algorithm>

#include "convert.h"

namespace edgert::python {
namespace {

// What keeps each plane alive and in place: its array, or a memoryview of any other buffer.
using Buffers = std::array<py::object, 3>;

std::string name(PixelFormat format) { return std::string(name_of(format)); }

FrameOptions frame_options(ColorMatrix matrix, std::optional<ColorRange> range,
                           std::optional<Int> bits, Int rotation, double pixel_aspect,
                           std::optional<double> timestamp) {
  return {matrix, range, bits, rotation, timestamp, nullptr, pixel_aspect};
}

// The last axis of an array that holds the first plane, or 0 if there is none.
int channels_of(PixelFormat format) {
  if (format == PixelFormat::kYuyv || format == PixelFormat::kUyvy) return 2;
  return format < PixelFormat::kGray ? plane_size(format, 0, 1, 1).row_bytes : 0;
}

py::array as_samples(py::handle object, PixelFormat format) {
  auto array = py::isinstance<py::array>(object) ? py::reinterpret_borrow<py::array>(object)
                                                 : py::array::ensure(object);
  const int bytes = format == PixelFormat::kGray16 ? 2 : 1;
  if (array && array.dtype().kind() == 'u' && array.itemsize() == bytes &&
      array.dtype().byteorder() != '>' && (array.ndim() == 2 || array.ndim() == 3)) {
    return array;
  }
  const bool shaped = array && array.ndim() > 0;
  throw InvalidInput("frame: got " + (shaped ? describe(array) : type_name(object)) + ", but " +
                     name(format) + " needs a " + (bytes == 2 ? "uint16" : "uint8") +
                     " array of rows; Frame.from_buffer takes plain bytes");
}

// Rows may lie anywhere, but the bytes within one must be adjacent. Anything else is copied.
py::array with_dense_rows(py::array array) {
  py::ssize_t dense = array.itemsize();
  bool is_dense = true;
  for (py::ssize_t axis = array.ndim() - 1; axis > 0; dense *= array.shape(axis--)) {
    is_dense = is_dense && (array.shape(axis) == 1 || array.strides(axis) == dense);
  }
  is_dense = is_dense && (array.shape(0) == 1 || std::abs(array.strides(0)) >= dense);
  return is_dense ? std::move(array) : py::array::ensure(array, py::array::c_style);
}

struct Rows {
  Plane plane;
  py::ssize_t row_bytes;
  py::ssize_t count;
};

Rows hold_rows(const py::array& given, py::object& held) {
  if (given.shape(0) > py::ssize_t{3} * kMaxSide || given.shape(1) > py::ssize_t{4} * kMaxSide ||
      (given.ndim() == 3 && given.shape(2) > 4) || given.size() == 0) {
    throw InvalidInput("frame: the array is " + describe(given) +
                       ", but (height, width) or (height, width, channels) " +
                       "is needed, with sides of 1 to " + std::to_string(kMaxSide) + " pixels");
  }
  const py::array array = with_dense_rows(given);
  const py::ssize_t row_bytes = array.nbytes() / array.shape(0);
  held = array;
  const auto* data = static_cast<const std::uint8_t*>(array.data());
  return {{data, array.shape(0) == 1 ? row_bytes : array.strides(0)}, row_bytes, array.shape(0)};
}

// The widest picture whose first plane has rows of `row_bytes`.
int width_of(PixelFormat format, py::ssize_t row_bytes) {
  return static_cast<int>(row_bytes * 4 / plane_size(format, 0, 4, 1).row_bytes);
}

void check_channels(const py::array& array, PixelFormat format) {
  const int channels = channels_of(format);
  const bool fits = array.ndim() == 3 ? array.shape(2) == std::max(channels, 1) : channels <= 2;
  if (fits) return;
  throw InvalidInput("frame: the array is " + describe(array) + ", but " + name(format) +
                     " needs (height, width" +
                     (channels == 0 ? ")" : ", " + std::to_string(channels) + ")"));
}

// PyAV's planes are flat buffers that know their own size and stride.
Rows hold_decoder_plane(py::handle plane, py::object& held) {
  held = py::memoryview(py::reinterpret_borrow<py::object>(plane));
  const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(held.ptr());
  const auto stride = plane.attr("line_size").cast<py::ssize_t>();
  if (stride <= 0)
    throw InvalidInput("frame: a plane's line_size is " + std::to_string(stride) +
                       ", but it must be positive");
  const py::ssize_t rows = std::min(plane.attr("height").cast<py::ssize_t>(), buffer.len / stride);
  return {{static_cast<const std::uint8_t*>(buffer.buf), stride}, stride, rows};
}

Frame from_planes(const py::sequence& given, PixelFormat format, FrameOptions options) {
  if (static_cast<int>(given.size()) != plane_count(format)) {
    throw InvalidInput("frame: got " + std::to_string(given.size()) + " plane(s), but " +
                       name(format) + " has " + std::to_string(plane_count(format)));
  }
  Buffers held;
  std::array<Plane, 3> planes{};
  int width = 0;
  int height = 0;
  for (int i = 0; i < plane_count(format); ++i) {
    const py::object plane = given[i];
    const bool padded = !py::isinstance<py::array>(plane) && py::hasattr(plane, "line_size");
    if (!padded && i == 0) check_channels(as_samples(plane, format), format);
    const Rows rows =
        padded ? hold_decoder_plane(plane, held[i]) : hold_rows(as_samples(plane, format), held[i]);
    if (i == 0) {
      width = padded ? plane.attr("width").cast<int>() : width_of(format, rows.row_bytes);
      height = static_cast<int>(rows.count);
    }
    const PlaneSize needed = plane_size(format, i, width, height);
    if (rows.count != needed.rows ||
        (padded ? rows.row_bytes < needed.row_bytes : rows.row_bytes != needed.row_bytes)) {
      throw InvalidInput(
          py::str("frame: plane {} has {} rows of {} bytes, but {}x{} {} needs {} rows of {}")
              .format(i, rows.count, rows.row_bytes, width, height, name(format), needed.rows,
                      needed.row_bytes));
    }
    planes[i] = rows.plane;
  }
  options.owner = share(std::move(held));
  return {format, width, height, planes, std::move(options)};
}

Frame from_stacked(const py::array& given, PixelFormat format, FrameOptions options) {
  check_channels(given, format);
  const bool takes_no_padding = plane_size(format, 1, 2, 2).row_bytes == 1;
  const bool packs = takes_no_padding && given.size() < INT32_MAX;
  py::object held;
  const Rows rows = hold_rows(packs ? py::array::ensure(given, py::array::c_style) : given, held);
  options.owner = share(std::move(held));
  const PlaneSize size{static_cast<int>(rows.row_bytes), static_cast<int>(rows.count)};
  return Frame::from_stacked(format, rows.plane, size, std::move(options));
}

Frame from_array(py::handle object, PixelFormat format, FrameOptions options) {
  const py::array array = as_samples(object, format);
  if (plane_count(format) > 1) return from_stacked(array, format, std::move(options));
  return from_planes(py::make_tuple(array), format, std::move(options));
}

Frame from_buffer(const py::buffer& buffer, PixelFormat format, int width, int height,
                  const BufferLayout& layout, FrameOptions options) {
  const auto held = share(buffer.request());
  if (PyBuffer_IsContiguous(held->view(), 'C') == 0) {
    throw InvalidInput(
        "frame: the buffer is not contiguous; Frame(array, format) takes strided arrays");
  }
  options.owner = held;
  return Frame::from_buffer(held->ptr, held->size * held->itemsize, format, width, height, layout,
                            std::move(options));
}

py::tuple plane_views(const py::object& self) {
  const auto& frame = self.cast<const Frame&>();
  const DType dtype = frame.format() == PixelFormat::kGray16 ? DType::kUint16 : DType::kUint8;
  const auto item = static_cast<std::int64_t>(element_size(dtype));
  py::tuple views(plane_count(frame.format()));
  for (int i = 0; i < plane_count(frame.format()); ++i) {
    const auto [row_bytes, rows] =
        plane_size(frame.format(), i, frame.stored_width(), frame.stored_height());
    const Plane& plane = frame.planes()[i];
    const int channels = i == 0 ? channels_of(frame.format()) : (views.size() == 2 ? 2 : 0);
    const Shape shape =
        channels == 0 ? Shape{rows, row_bytes / item} : Shape{rows, row_bytes / channels, channels};
    const Shape strides =
        channels == 0 ? Shape{plane.stride, item} : Shape{plane.stride, channels, 1};
    const py::array view(to_numpy(dtype), shape, strides, plane.data, self);
    view.attr("flags").attr("writeable") = false;
    views[i] = view;
  }
  return views;
}

py::list plane_shapes(PixelFormat format, Int width, Int height) {
  py::list shapes;
  for (int i = 0; i < plane_count(format); ++i) {
    const PlaneSize size = plane_size(format, i, width, height);
    shapes.append(py::make_tuple(size.rows, size.row_bytes));
  }
  return shapes;
}

Frame with_tags(const Frame& frame, std::optional<ColorMatrix> matrix,
                std::optional<ColorRange> range, std::optional<Int> rotation,
                std::optional<double> pixel_aspect, std::optional<double> timestamp) {
  FrameOptions options = frame.options();
  if (matrix) options.matrix = *matrix;
  if (range) options.range = range;
  if (rotation) options.rotation = *rotation;
  if (pixel_aspect) options.pixel_aspect = *pixel_aspect;
  if (timestamp) options.timestamp = timestamp;
  return frame.with_options(std::move(options));
}

py::object to_image(const Frame& frame, Color color) {
  Recipe recipe;
  recipe.width = frame.width();
  recipe.height = frame.height();
  recipe.color = color;
  recipe.layout = Layout::kNhwc;
  recipe.dtype = DType::kUint8;
  Shape shape{frame.height(), frame.width()};
  if (color != Color::kGray) shape.push_back(3);
  return to_array(without_gil([&] { return Preprocess(recipe)(frame); })).reshape(shape);
}

}  // namespace

// The keywords that all three constructors take.
#define EDGERT_TAG_PARAMETERS                                                                 \
  ColorMatrix matrix, std::optional<ColorRange> range, std::optional<Int> bits, Int rotation, \
      double pixel_aspect, std::optional<double> timestamp
#define EDGERT_TAG_OPTIONS frame_options(matrix, range, bits, rotation, pixel_aspect, timestamp)
#define EDGERT_TAG_KEYWORDS                                                              \
  "matrix"_a = "bt601", "range"_a = py::none(), "bits"_a = py::none(), "rotation"_a = 0, \
  "pixel_aspect"_a = 1.0, "timestamp"_a = py::none()

void bind_frame(py::module_& module) {
  using Steps = std::optional<std::vector<std::ptrdiff_t>>;
  py::class_<Frame>(module, "Frame", py::is_final(),
                    "A read-only view of a camera's buffer, with its format and colour tags.")
      .def(py::init([](const py::object& array, PixelFormat format, EDGERT_TAG_PARAMETERS) {
             return from_array(array, format, EDGERT_TAG_OPTIONS);
           }),
           "array"_a, "format"_a, py::kw_only(), EDGERT_TAG_KEYWORDS)
      .def_static(
          "from_planes",
          [](const py::sequence& planes, PixelFormat format, EDGERT_TAG_PARAMETERS) {
            return from_planes(planes, format, EDGERT_TAG_OPTIONS);
          },
          "planes"_a, "format"_a, py::kw_only(), EDGERT_TAG_KEYWORDS,
          "A view of separate arrays, or of a PyAV frame's planes.")
      .def_static(
          "from_buffer",
          [](const py::buffer& buffer, PixelFormat format, Int width, Int height,
             const Steps& strides, const Steps& offsets, EDGERT_TAG_PARAMETERS) {
            const BufferLayout layout{strides.value_or(Steps::value_type()),
                                      offsets.value_or(Steps::value_type())};
            return from_buffer(buffer, format, width, height, layout, EDGERT_TAG_OPTIONS);
          },
          "buffer"_a, "format"_a, "width"_a, "height"_a, py::kw_only(), "strides"_a = py::none(),
          "offsets"_a = py::none(), EDGERT_TAG_KEYWORDS,
          "A view of plain bytes. Strides and offsets are in bytes.")
      .def_property_readonly("format", &Frame::format)
      .def_property_readonly("width", &Frame::width)
      .def_property_readonly("height", &Frame::height)
      .def_property_readonly("matrix", &Frame::matrix)
      .def_property_readonly("range", &Frame::range)
      .def_property_readonly("bits", &Frame::bits)
      .def_property_readonly("rotation", &Frame::rotation)
      .def_property_readonly("pixel_aspect", &Frame::pixel_aspect)
      .def_property_readonly("timestamp", &Frame::timestamp)
      .def_property_readonly("planes", plane_views)
      .def("with_tags", with_tags, py::kw_only(), "matrix"_a = py::none(), "range"_a = py::none(),
           "rotation"_a = py::none(), "pixel_aspect"_a = py::none(), "timestamp"_a = py::none(),
           "The same pixels with other tags. None keeps a tag as it is.")
      .def("copy", &Frame::copy, "A frame that owns a copy of the pixels.")
      .def("to_array", to_image, "color"_a = "rgb",
           "The picture as it is shown, as a new uint8 array.")
      .def("__repr__", [](const Frame& frame) {
        return py::str("<Frame {} {}x{}>").format(frame.format(), frame.width(), frame.height());
      });

  module.attr("_PIXEL_FORMATS") = py::tuple(py::cast(pixel_formats()));
  module.def("_plane_shapes", plane_shapes, "format"_a, "width"_a, "height"_a,
             "The rows of each plane, and the bytes of a row without padding.");
  module.def(
      "_untagged_matrix", [](Int width, Int height) { return untagged_matrix(width, height); },
      "width"_a, "height"_a, "The matrix of video that states none, by its stored size.");
}

}  // namespace edgert::python
