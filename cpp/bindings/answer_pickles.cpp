// Answers pickle as dicts of plain, named fields, by the rules of pickles.cpp.
#include "answers.h"

namespace edgert::python {
namespace {

// Leaves `value` alone if the field is missing.
template <typename Value>
void restore(const py::dict& fields, const char* name, Value& value) {
  if (fields.contains(name)) value = fields[name].cast<Value>();
}

py::list saved_labels(const std::vector<std::string>& labels) {
  py::list names;
  for (const std::string& label : labels) names.append(to_str(label));
  return names;
}

Size restored_size(const py::dict& fields) {
  std::pair<int, int> sides;
  restore(fields, "frame_size", sides);
  return {sides.first, sides.second};
}

// Only the patch is saved, which is far smaller than the frame or the prototypes.
py::dict saved_patch(const InstanceMask& mask) {
  const MaskPatch patch = without_gil([&] { return mask.patch(); });
  return py::dict("left"_a = patch.left, "top"_a = patch.top, "pixels"_a = to_array(patch.pixels),
                  "frame_size"_a = std::pair(mask.frame_size().width, mask.frame_size().height));
}

InstanceMask restored_patch(const py::dict& fields) {
  MaskPatch patch;
  restore(fields, "left", patch.left);
  restore(fields, "top", patch.top);
  patch.pixels = to_tensor(fields["pixels"]).copy();
  return {restored_size(fields), [patch] { return patch; }};
}

py::dict saved_detection(const Detection& found) {
  const Box& box = found.box;
  py::dict fields("box"_a = std::array{box.x1, box.y1, box.x2, box.y2}, "score"_a = found.score,
                  "index"_a = found.index, "label"_a = to_str(found.label), "angle"_a = found.angle,
                  "track"_a = found.track);
  py::list points;
  for (const auto& [x, y, score] : found.keypoints) points.append(py::make_tuple(x, y, score));
  fields["keypoints"] = points;
  if (found.mask) fields["mask"] = saved_patch(*found.mask);
  if (found.then) fields["then"] = to_python(*found.then);
  return fields;
}

Detection restored_detection(const py::dict& fields) {
  Detection found;
  std::array<double, 4> sides{};
  restore(fields, "box", sides);
  found.box = {sides[0], sides[1], sides[2], sides[3]};
  restore(fields, "score", found.score);
  restore(fields, "index", found.index);
  restore(fields, "label", found.label);
  restore(fields, "angle", found.angle);
  restore(fields, "track", found.track);
  std::vector<std::array<double, 3>> points;
  restore(fields, "keypoints", points);
  for (const auto& [x, y, score] : points)
    found.keypoints.push_back({x, y, static_cast<float>(score)});
  if (fields.contains("mask")) found.mask = restored_patch(fields["mask"]);
  if (fields.contains("then")) found.then = std::make_shared<Answer>(to_answer(fields["then"]));
  return found;
}

constexpr std::array<std::pair<const char*, bool Detections::*>, 5> kParts{{
    {"has_labels", &Detections::has_labels},
    {"has_angles", &Detections::has_angles},
    {"has_masks", &Detections::has_masks},
    {"has_tracks", &Detections::has_tracks},
    {"has_then", &Detections::has_then},
}};

py::dict saved_detections(const Detections& found) {
  py::list items;
  for (const Detection& each : found.items) items.append(saved_detection(each));
  py::dict fields("items"_a = items, "keypoint_count"_a = found.keypoint_count,
                  "frame_size"_a = std::pair(found.frame_size.width, found.frame_size.height));
  for (const auto& [name, part] : kParts) fields[name] = found.*part;
  return fields;
}

Detections restored_detections(const py::dict& fields) {
  Detections found;
  found.frame_size = restored_size(fields);
  restore(fields, "keypoint_count", found.keypoint_count);
  for (const auto& [name, part] : kParts) restore(fields, name, found.*part);
  for (const py::handle each : fields["items"]) {
    const Detection& one = found.items.emplace_back(restored_detection(each.cast<py::dict>()));
    const Size size = one.mask ? one.mask->frame_size() : found.frame_size;
    if (size.width != found.frame_size.width || size.height != found.frame_size.height)
      throw InvalidInput("the pickle is damaged: a mask is for another frame than its detections");
  }
  return found;
}

py::dict saved_classes(const Classes& best) {
  py::list items;
  for (const auto& [index, score] : best.items) items.append(py::make_tuple(index, score));
  return py::dict("items"_a = items, "labels"_a = saved_labels(best.labels));
}

Classes restored_classes(const py::dict& fields) {
  Classes best;
  std::vector<std::pair<int, float>> items;
  restore(fields, "items", items);
  for (const auto& [index, score] : items) best.items.push_back({index, score});
  restore(fields, "labels", best.labels);
  return best;
}

py::dict saved_mask(const Mask& mask) {
  return py::dict("classes"_a = to_array(mask.classes), "labels"_a = saved_labels(mask.labels));
}

Mask restored_mask(const py::dict& fields) {
  Mask mask{to_tensor(fields["classes"]).copy(), {}};
  if (mask.classes.dtype() != DType::kUint8 || mask.classes.shape().size() != 2)
    throw InvalidInput("the pickle is damaged: a mask's classes are not uint8 (height, width)");
  restore(fields, "labels", mask.labels);
  return mask;
}

template <typename Value>
void pickle_with(py::dict (*save_value)(const Value&), Value (*load_value)(const py::dict&)) {
  py::reinterpret_borrow<py::class_<Value>>(py::type::of<Value>())
      .def(py::pickle(save_value, load_value));
}

}  // namespace

void bind_answer_pickles() {
  pickle_with(saved_classes, restored_classes);
  pickle_with(saved_detection, restored_detection);
  pickle_with(saved_detections, restored_detections);
  pickle_with(saved_mask, restored_mask);
}

}  // namespace edgert::python
