#include "answers.h"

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

// (name, dtype, shape), where a free side is anything but a number from 0.
TensorInfo to_tensor_info(py::handle given) {
  if (py::isinstance<TensorInfo>(given)) return given.cast<TensorInfo>();
  const auto [name, dtype, sides] = given.cast<std::tuple<std::string, py::object, py::object>>();
  TensorInfo info{name, to_dtype(dtype), {}, {}};
  for (const py::handle side : sides)
    info.shape.push_back(PyIndex_Check(side.ptr()) != 0 ? side.cast<std::int64_t>() : -1);
  return info;
}

Head open_head(const std::string& text, const py::object& image, const py::iterable& outputs,
               std::vector<std::string> labels, std::optional<std::pair<Int, Int>> size,
               std::map<std::string, std::string> last_operators) {
  ModelOutline model{to_tensor_info(image), {}, {}, std::move(last_operators)};
  if (size) model.image_size = {size->first, size->second};
  for (const py::handle each : outputs) model.outputs.push_back(to_tensor_info(each));
  return Head(model, HeadOptions::parse(text), std::move(labels));
}

py::object read_outputs(const Head& head, const py::dict& outputs, const Transform& transform) {
  const NamedTensors tensors = to_named_tensors(outputs, {});
  return to_python(without_gil([&] { return head(tensors, transform); }));
}

py::tuple answer_fields(const py::object& object) {
  const Answer answer = to_answer(object);
  const auto [line, complete] = without_gil([&] {
    return std::pair(fields_of(answer, Form::kLine), fields_of(answer, Form::kComplete));
  });
  return py::make_tuple(to_dict(line), to_dict(complete));
}

Agreement match_answers(const py::object& reference, const py::object& candidate,
                        const std::string& head) {
  const Answer ours = to_answer(reference);
  const Answer theirs = to_answer(candidate);
  return without_gil([&] { return match(ours, theirs, HeadOptions::parse(head)); });
}

std::vector<Agreement> match_tensors(const py::object& reference, const py::object& candidate) {
  const Tensor ours = to_tensor(reference);
  const Tensor theirs = to_tensor(candidate);
  return without_gil([&] { return match_responses(ours, theirs); });
}

void bind_agreement(py::module_& module) {
  py::class_<Agreement> type(module, "_Agreement", py::is_final(), "Counts of matched findings.");
  const auto of_unclear = [](std::int64_t kept, std::int64_t faded, std::int64_t risen) {
    Agreement counts;
    counts.kept = kept;
    counts.faded = faded;
    counts.risen = risen;
    counts.overlap = static_cast<double>(kept);
    return counts;
  };
  type.def(py::init(of_unclear), "kept"_a = 0, "faded"_a = 0, "risen"_a = 0)
      .def_static("of_answers", match_answers, "reference"_a, "candidate"_a, "head"_a)
      .def_static("of_responses", match_tensors, "reference"_a, "candidate"_a)
      .def_readonly("kept", &Agreement::kept)
      .def_readonly("lost", &Agreement::lost)
      .def_readonly("added", &Agreement::added)
      .def_readonly("faded", &Agreement::faded)
      .def_readonly("risen", &Agreement::risen)
      .def_readonly("clear", &Agreement::clear)
      .def_readonly("overlap", &Agreement::overlap)
      .def_readonly("score_shift", &Agreement::score_shift)
      .def_property_readonly("found", &Agreement::found)
      .def(
          "add", [](Agreement& total, const Agreement& more) { total += more; }, "more"_a)
      .def("faults", faults_of, "least_kept"_a);
  type.attr("LEAST_KEPT") = kLeastKept;
  type.attr("LEAST_KEPT_RESPONSES") = kLeastKeptResponses;
}

}  // namespace

void bind_heads(py::module_& module) {
  bind_answers(module);
  bind_agreement(module);
  py::class_<Head>(module, "_Head", py::is_final(), "One way to read a model's outputs.")
      .def(py::init(&open_head), "text"_a, py::kw_only(), "image"_a, "outputs"_a,
           "labels"_a = py::tuple(), "size"_a = py::none(), "last_operators"_a = py::dict())
      .def_property_readonly("kind", &Head::kind)
      .def_property_readonly("text", [](const Head& head) { return to_str(head.options().text()); })
      .def_property_readonly("output", [](const Head& head) { return head.options().output; })
      .def_property_readonly("activation",
                             [](const Head& head) {
                               const auto& activation = head.options().activation;
                               return activation ? std::optional(name_of(*activation))
                                                 : std::nullopt;
                             })
      .def("__call__", read_outputs, "outputs"_a, "transform"_a);
  module.def(
      "_head_text",
      [](const std::string& text, const std::string& base) {
        return to_str(HeadOptions::parse(text).over(HeadOptions::parse(base)).text());
      },
      "text"_a, "base"_a = "", "A head's line, checked, with the words of `base` that it lacks.");
  module.def("_answer_fields", answer_fields, "answer"_a,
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
      [](const py::object& output, const Transform& transform, std::optional<Layout> layout) {
        const Tensor tensor = to_tensor(output);
        return to_array(without_gil([&] { return mask(tensor, transform, layout); }));
      },
      "output"_a, "transform"_a, py::kw_only(), "layout"_a = py::none(),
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
