#include "convert.h"

namespace edgert::python {
namespace {

py::tuple fields(const Region& r) {
  return py::make_tuple(r.cx, r.cy, r.width, r.height, r.angle, r.mirror);
}

Region make_region(double cx, double cy, double width, double height, double angle, bool mirror) {
  const Region region{cx, cy, width, height, angle, mirror};
  region.validate();
  return region;
}

Doubles shaped_like(const Doubles& array) {
  return Doubles(Shape(array.shape(), array.shape() + array.ndim()));
}

template <Point (Transform::*kMap)(Point) const>
Doubles map_points(const Transform& transform, const Doubles& points) {
  if (points.size() != 0 && (points.ndim() == 0 || points.shape(points.ndim() - 1) != 2)) {
    throw InvalidInput("points are " + describe(points) + ", but (N, 2) is needed");
  }
  Doubles mapped = shaped_like(points);
  for (py::ssize_t i = 0; i < points.size(); i += 2) {
    const Point point = (transform.*kMap)({points.data()[i], points.data()[i + 1]});
    mapped.mutable_data()[i] = point.x;
    mapped.mutable_data()[i + 1] = point.y;
  }
  return mapped;
}

Doubles boxes_to_frame(const Transform& transform, const Doubles& boxes) {
  Doubles mapped = shaped_like(boxes);
  double* to = mapped.mutable_data();
  for (const Box& each : to_boxes(boxes)) {
    const Box box = transform.box_to_frame(each);
    for (const double value : {box.x1, box.y1, box.x2, box.y2}) *to++ = value;
  }
  return mapped;
}

}  // namespace

void bind_geometry(py::module_& module) {
  py::class_<Region>(module, "Region", py::is_final(),
                     "A rectangle of a frame. `angle` is in degrees, clockwise on screen; `mirror` "
                     "flips the output.")
      .def(py::init(&make_region), "cx"_a, "cy"_a, "width"_a, "height"_a, "angle"_a = 0.0,
           "mirror"_a = false)
      .def_static(
          "from_box",
          [](const Doubles& box, double scale, bool square) {
            if (box.size() != 4)
              throw InvalidInput("the box is " + describe(box) + ", but x1, y1, x2, y2 is needed");
            return Region::from_box(to_boxes(box)[0], scale, square);
          },
          "box"_a, py::kw_only(), "scale"_a = 1.0, "square"_a = false,
          "The box x1, y1, x2, y2, grown by `scale`. `square` first extends its shorter side.")
      .def_readonly("cx", &Region::cx)
      .def_readonly("cy", &Region::cy)
      .def_readonly("width", &Region::width)
      .def_readonly("height", &Region::height)
      .def_readonly("angle", &Region::angle)
      .def_readonly("mirror", &Region::mirror)
      .def(
          "__eq__", [](const Region& a, const Region& b) { return fields(a).equal(fields(b)); },
          py::is_operator())
      .def("__hash__", [](const Region& region) { return py::hash(fields(region)); })
      .def("__reduce__",
           [](const Region& region) {
             return py::make_tuple(py::type::of<Region>(), fields(region));
           })
      .def("__repr__", [](const Region& region) {
        return py::str("Region(cx={}, cy={}, width={}, height={}, angle={}, mirror={})")
            .format(*fields(region));
      });

  const auto as_tuple = [](Size size) { return std::pair(size.width, size.height); };
  py::class_<Transform>(module, "Transform", py::is_final(),
                        "The map between a tensor's coordinates and its frame's.")
      .def_property_readonly(
          "matrix", [](const Transform& t) { return Doubles(Shape{2, 3}, t.matrix().data()); })
      .def_property_readonly("tensor_size",
                             [=](const Transform& t) { return as_tuple(t.tensor_size()); })
      .def_property_readonly("frame_size",
                             [=](const Transform& t) { return as_tuple(t.frame_size()); })
      .def("to_frame", map_points<&Transform::to_frame>, "points"_a,
           "Maps (N, 2) tensor coordinates to the frame's.")
      .def("to_tensor", map_points<&Transform::to_tensor>, "points"_a,
           "Maps (N, 2) frame coordinates to the tensor's.")
      .def("boxes_to_frame", boxes_to_frame, "boxes"_a,
           "Maps (N, 4) boxes, x1, y1, x2, y2, to upright boxes in the frame.");
}

}  // namespace edgert::python
