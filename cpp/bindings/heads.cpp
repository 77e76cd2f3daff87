#include "convert.h"

namespace edgert::python {
namespace {

template <typename Element>
using Array = py::array_t<Element, py::array::c_style | py::array::forcecast>;

template <typename Element>
std::vector<Element> to_vector(const Array<Element>& array) {
  return {array.data(), array.data() + array.size()};
}

py::array suppress(const Doubles& boxes, const Array<float>& scores, double iou,
                   const std::optional<Array<int>>& classes) {
  const std::vector<int> kept = nms(to_boxes(boxes), to_vector(scores), iou,
                                    classes ? to_vector(*classes) : std::vector<int>());
  Array<std::int64_t> indices(static_cast<py::ssize_t>(kept.size()));
  std::copy(kept.begin(), kept.end(), indices.mutable_data());
  return indices;
}

py::tuple corners(const Detection& found) {
  return py::make_tuple(found.box.x1, found.box.y1, found.box.x2, found.box.y2);
}

Head open_head(const Model& model, std::optional<HeadKind> kind, std::optional<std::string> output,
               std::vector<std::string> labels, Int top, BoxFormat format, double min_score,
               double iou) {
  const Layout layout = model.preprocess().recipe().layout.value();
  return {model.input(),
          model.session().outputs(),
          {kind, std::move(output), std::move(labels), top, layout, {format, min_score, iou}}};
}

py::tuple read_answer(const Head& head, const Result& result) {
  Fields line(Form::kLine);
  Fields complete(Form::kComplete);
  without_gil([&] {
    const auto& outputs = result.outputs<NamedTensors>();
    const Answer answer = head(outputs, result.transform.value());
    add_fields(line, answer, head.labels());
    add_fields(complete, answer, head.labels());
  });
  return py::make_tuple(to_dict(line.all()), to_dict(complete.all()));
}

}  // namespace

void bind_heads(py::module_& module) {
  py::class_<Detection>(module, "Detection", py::is_final(),
                        "A box in frame coordinates, with its score and class index.")
      .def_property_readonly("box", corners)
      .def_readonly("score", &Detection::score)
      .def_readonly("index", &Detection::index)
      .def("__repr__", [](const Detection& found) {
        return py::str("<Detection of class {} at {}, score {:.3f}>")
            .format(found.index, corners(found), found.score);
      });

  py::class_<Head>(module, "_Head", py::is_final(), "One way to read a model's outputs.")
      .def(py::init(&open_head), "model"_a, py::kw_only(), "kind"_a, "output"_a, "labels"_a,
           "top"_a, "box_format"_a, "min_score"_a, "iou"_a)
      .def_property_readonly("kind", &Head::kind)
      .def("read", read_answer, "result"_a,
           "The answer's fields for a JSON line, and the same unrounded and with its arrays.");

  module.def(
      "topk",
      [](const py::object& scores, Int k) {
        std::vector<std::pair<int, float>> best;
        for (const ClassScore& each : topk(to_tensor(scores), k))
          best.emplace_back(each.index, each.score);
        return best;
      },
      "scores"_a, "k"_a = 5, "The likeliest classes, best first, as (index, probability).");
  module.def(
      "mask",
      [](const py::object& output, const Transform& transform, Layout layout) {
        const Tensor tensor = to_tensor(output);
        return to_array(without_gil([&] { return mask(tensor, transform, layout); }));
      },
      "output"_a, "transform"_a, py::kw_only(), "layout"_a = "nchw",
      "The class of every frame pixel, as uint8. Pixels that the model did not see are 255.");
  const BoxOptions defaults;
  module.def(
      "boxes",
      [](const py::object& output, const Transform& transform, BoxFormat format, double min_score,
         double iou, Int max_boxes) {
        const Tensor tensor = to_tensor(output);
        return without_gil(
            [&] { return boxes(tensor, transform, {format, min_score, iou, max_boxes}); });
      },
      "output"_a, "transform"_a, py::kw_only(), "format"_a = defaults.format,
      "min_score"_a = defaults.min_score, "iou"_a = defaults.iou,
      "max_boxes"_a = defaults.max_boxes, "The detections in a YOLO-style output, best first.");
  module.def("nms", suppress, "boxes"_a, "scores"_a, "iou"_a = 0.5, py::kw_only(),
             "classes"_a = py::none(),
             "The indices of the boxes that survive non-maximum suppression, best first.");
}

}  // namespace edgert::python
