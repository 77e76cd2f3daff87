#include "answers.h"

namespace edgert::python {
namespace {

constexpr std::size_t kLongestSummary = 400;  // Characters of an answer's repr().

// An array of `shape`, which write(item, at) fills from the start. It moves `at` on.
template <typename Element, typename Items, typename Write>
py::array array_of(const Items& items, Shape shape, const Write& write) {
  shape.insert(shape.begin(), static_cast<std::int64_t>(items.size()));
  py::array_t<Element> array(shape);
  Element* at = array.mutable_data();
  for (const auto& item : items) write(item, at);
  return std::move(array);
}

template <typename Element, typename Items, typename ValueOf>
py::array column_of(const Items& items, const ValueOf& value_of) {
  return array_of<Element>(items, {}, [&](const auto& item, Element*& at) {
    *at++ = static_cast<Element>(std::invoke(value_of, item));
  });
}

void write_point(const Keypoint& point, float*& at) {
  *at++ = static_cast<float>(point.x);
  *at++ = static_cast<float>(point.y);
  *at++ = point.score;
}

void write_box(const Detection& found, float*& at) {
  const Box& box = found.box;
  for (const double side : {box.x1, box.y1, box.x2, box.y2}) *at++ = static_cast<float>(side);
}

py::object labels_or_none(const std::vector<std::string>& labels) {
  if (labels.empty()) return py::none();
  py::list names;
  for (const std::string& label : labels) names.append(to_str(label));
  return std::move(names);
}

py::str summary(const char* type, const Answer& answer) {
  py::str text = to_str(to_string(answer));
  if (py::len(text) > kLongestSummary)
    text = py::str("{}, ...").format(
        text[py::slice(0, kLongestSummary, 1)].attr("rsplit")(", ", 1)[py::int_(0)]);
  return py::str("<{}: {}>").format(type, text);
}

// The positions that an index, a slice or an array selects, by NumPy's rules.
py::array_t<std::int64_t> positions(std::size_t count, const py::object& index) {
  return py::object(py::module_::import("numpy").attr("arange")(count)[index]);
}

template <typename Item>
std::vector<Item> picked(const std::vector<Item>& items, const py::array_t<std::int64_t>& at) {
  if (at.ndim() != 1) throw py::index_error("an answer has one axis");
  std::vector<Item> some;
  for (py::ssize_t i = 0; i < at.size() && !items.empty(); ++i) some.push_back(items.at(at.at(i)));
  return some;
}

py::tuple pair_of(const ClassScore& each) { return py::make_tuple(each.index, each.score); }

py::object class_item(const Classes& best, const py::object& index) {
  const auto at = positions(best.items.size(), index);
  if (at.ndim() == 0) return pair_of(best.items.at(*at.data()));
  return py::cast(Classes{picked(best.items, at), picked(best.labels, at)});
}

py::object detection_item(const Detections& found, const py::object& index) {
  const auto at = positions(found.items.size(), index);
  if (at.ndim() == 0) return py::cast(Detection(found.items.at(*at.data())));
  Detections some = found;
  some.items = picked(found.items, at);
  return py::cast(std::move(some));
}

// Kept on the object, so that found.masks[i] in a loop builds them once.
py::object masks_of(const py::object& self) {
  const auto& found = self.cast<const Detections&>();
  if (!found.has_masks) return py::none();
  if (py::hasattr(self, "_masks")) return self.attr("_masks");
  const auto [width, height] = found.frame_size;
  py::array masks = py::module_::import("numpy").attr("zeros")(
      py::make_tuple(found.items.size(), height, width), "bool");
  auto* at = static_cast<std::uint8_t*>(masks.mutable_data());
  without_gil([&] {
    for (const Detection& each : found.items) {
      if (each.mask) each.mask->paste_into(at);
      at += std::ptrdiff_t{found.frame_size.width} * found.frame_size.height;
    }
  });
  self.attr("_masks") = masks;
  return std::move(masks);
}

// A property that is None unless the answer `has` it.
template <typename Make>
auto if_it(bool Detections::* has, Make make) {
  return [=](const Detections& found) { return found.*has ? py::object(make(found)) : py::none(); };
}

template <typename Value>
py::class_<Value> with_text(py::class_<Value> type, const char* name) {
  return type.def("__str__", [](const Value& value) { return to_str(to_string(Answer(value))); })
      .def("__repr__", [name](const Value& value) { return summary(name, value); });
}

void bind_detection(py::module_& module) {
  py::class_<Detection>(module, "Detection", py::is_final(), "One object that a detector found.")
      .def_property_readonly("box",
                             [](const Detection& found) {
                               const Box& box = found.box;
                               return py::make_tuple(box.x1, box.y1, box.x2, box.y2);
                             })
      .def_readonly("score", &Detection::score)
      .def_readonly("index", &Detection::index)
      .def_readonly("angle", &Detection::angle)
      .def_readonly("track", &Detection::track)
      .def_property_readonly("region", &Detection::region)
      .def_property_readonly("label",
                             [](const Detection& found) -> py::object {
                               if (found.label.empty()) return py::none();
                               return to_str(found.label);
                             })
      .def_property_readonly("keypoints",
                             [](const Detection& found) -> py::object {
                               if (found.keypoints.empty()) return py::none();
                               return array_of<float>(found.keypoints, {3}, write_point);
                             })
      .def_property_readonly("mask",
                             [](const Detection& found) -> py::object {
                               if (!found.mask) return py::none();
                               return to_array(without_gil([&] { return found.mask->whole(); }));
                             })
      .def_property_readonly(
          "then",
          [](const Detection& found) { return found.then ? to_python(*found.then) : py::none(); })
      .def("__repr__", [](const Detection& found) {
        Detections alone;
        alone.items = {found};
        return summary("Detection", alone);
      });
}

void bind_detections(py::module_& module) {
  const auto labels = [](const Detections& found) {
    py::list names;
    for (const Detection& each : found.items) names.append(to_str(each.label));
    return names;
  };
  const auto angles = [](const Detections& found) {
    return column_of<float>(found.items, [](const Detection& d) { return d.angle.value_or(0); });
  };
  const auto tracks = [](const Detections& found) {
    return column_of<std::int64_t>(found.items,
                                   [](const Detection& d) { return d.track.value_or(-1); });
  };
  const auto keypoints = [](const Detections& found) -> py::object {
    if (found.keypoint_count == 0) return py::none();
    return array_of<float>(found.items, {found.keypoint_count, 3},
                           [&](const Detection& each, float*& at) {
                             for (int i = 0; i < found.keypoint_count; ++i)
                               write_point(each.keypoints.at(i), at);
                           });
  };
  with_text(py::class_<Detections>(module, "Detections", py::is_final(), py::dynamic_attr(),
                                   "The objects in a frame, best first."),
            "Detections")
      .def_property_readonly(
          "boxes",
          [](const Detections& found) { return array_of<float>(found.items, {4}, write_box); })
      .def_property_readonly(
          "scores",
          [](const Detections& found) { return column_of<float>(found.items, &Detection::score); })
      .def_property_readonly("classes",
                             [](const Detections& found) {
                               return column_of<std::int64_t>(found.items, &Detection::index);
                             })
      .def_property_readonly("labels", if_it(&Detections::has_labels, labels))
      .def_property_readonly("angles", if_it(&Detections::has_angles, angles))
      .def_property_readonly("tracks", if_it(&Detections::has_tracks, tracks))
      .def_property_readonly("keypoints", keypoints)
      .def_property_readonly("masks", masks_of)
      .def_property_readonly("frame_size",
                             [](const Detections& found) {
                               return std::pair(found.frame_size.width, found.frame_size.height);
                             })
      .def("__len__", [](const Detections& found) { return found.items.size(); })
      .def("__iter__",
           [](const Detections& found) { return py::iter(py::cast(std::vector(found.items))); })
      .def("__getitem__", detection_item, "index"_a, py::pos_only());
}

}  // namespace

py::object to_python(Answer answer) {
  return std::visit(
      [](auto& held) -> py::object {
        if constexpr (std::is_same_v<decltype(held), NamedTensors&>) {
          return to_dict(held);
        } else {
          return py::cast(std::move(held));
        }
      },
      answer);
}

Answer to_answer(py::handle object) {
  if (py::isinstance<Classes>(object)) return object.cast<Classes>();
  if (py::isinstance<Detections>(object)) return object.cast<Detections>();
  if (py::isinstance<Mask>(object)) return object.cast<Mask>();
  if (py::isinstance<py::dict>(object)) return to_named_tensors(object, {});
  throw InvalidInput("got " + type_name(object) +
                     ", but Classes, Detections, a Mask or a dict of arrays is needed");
}

void bind_answers(py::module_& module) {
  with_text(py::class_<Classes>(module, "Classes", py::is_final(), "The likeliest classes."),
            "Classes")
      .def_property_readonly("classes",
                             [](const Classes& best) {
                               return column_of<std::int64_t>(best.items, &ClassScore::index);
                             })
      .def_property_readonly(
          "scores",
          [](const Classes& best) { return column_of<float>(best.items, &ClassScore::score); })
      .def_property_readonly("labels",
                             [](const Classes& best) { return labels_or_none(best.labels); })
      .def("__len__", [](const Classes& best) { return best.items.size(); })
      .def("__iter__",
           [](const Classes& best) {
             py::list pairs;
             for (const ClassScore& each : best.items) pairs.append(pair_of(each));
             return py::iter(pairs);
           })
      .def("__getitem__", class_item, "index"_a, py::pos_only());
  bind_detection(module);
  bind_detections(module);
  with_text(py::class_<Mask>(module, "Mask", py::is_final(), "The class of every pixel."), "Mask")
      .def_property_readonly("classes", [](const Mask& mask) { return to_array(mask.classes); })
      .def_property_readonly("labels", [](const Mask& mask) { return labels_or_none(mask.labels); })
      .def_property_readonly("shares",
                             [](const Mask& mask) {
                               py::dict shares;
                               for (const auto& [index, share] : mask.shares())
                                 shares[py::int_(index)] = share;
                               return shares;
                             })
      .def(
          "__array__",
          [](const Mask& mask, const py::object& dtype, const py::object& copy) {
            const char* function = copy.is(py::bool_(true)) ? "array" : "asarray";
            return py::module_::import("numpy").attr(function)(to_array(mask.classes), dtype);
          },
          "dtype"_a = py::none(), "copy"_a = py::none());
  bind_answer_pickles();
}

}  // namespace edgert::python
