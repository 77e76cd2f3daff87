// The fields of each kind of answer.
#include <utility>

#include "edgert/answer.h"

namespace edgert {
namespace {

constexpr int kScoreDecimals = 6;
constexpr int kPixelDecimals = 2;

// The columns that every table of classes starts with. Each item has an `index`.
template <typename Item>
std::vector<Column> class_columns(const std::vector<Item>& items, std::optional<FieldList> labels) {
  std::vector<Column> columns;
  columns.push_back({"class", "classes", list_of(items, &Item::index)});
  if (labels) columns.push_back({"label", "labels", std::move(*labels)});
  return columns;
}

template <typename Item>
Column score_column(const Fields& fields, const std::vector<Item>& items) {
  const auto score = [&](const Item& item) { return fields.rounded(item.score, kScoreDecimals); };
  return {"score", "scores", list_of(items, score)};
}

void add_answer(Fields& fields, const Classes& best) {
  std::optional<FieldList> labels;
  if (!best.labels.empty()) labels.emplace(best.labels.begin(), best.labels.end());
  std::vector<Column> columns = class_columns(best.items, std::move(labels));
  columns.push_back(score_column(fields, best.items));
  fields.add_table("topk", std::move(columns));
}

void add_answer(Fields& fields, const Detections& found) {
  std::optional<FieldList> labels;
  if (found.has_labels) labels = list_of(found.items, &Detection::label);
  std::vector<Column> columns = class_columns(found.items, std::move(labels));
  columns.push_back(score_column(fields, found.items));
  const auto add = [&](bool applies, std::string_view name, std::string_view plural,
                       const auto& value_of) {
    if (applies) columns.push_back({name, plural, list_of(found.items, value_of)});
  };
  const auto point = [&](const Keypoint& each) {
    return FieldList{fields.rounded(each.x, kPixelDecimals), fields.rounded(each.y, kPixelDecimals),
                     fields.rounded(each.score, kScoreDecimals)};
  };
  const auto box = [&](const Detection& each) { return fields.corners(each.box); };
  columns.push_back({"box", "boxes", list_of(found.items, box)});
  add(found.keypoint_count > 0, "keypoints", "keypoints",
      [&](const Detection& each) { return list_of(each.keypoints, point); });
  add(found.has_angles, "angle", "angles",
      [&](const Detection& each) { return fields.rounded(each.angle, kPixelDecimals); });
  add(found.has_tracks, "track", "tracks", &Detection::track);
  add(found.has_then, "then", "then", [&](const Detection& each) {
    return each.then ? FieldValue(fields_of(*each.then, fields.form())) : FieldValue();
  });
  fields.add_table("boxes", std::move(columns));
}

void add_answer(Fields& fields, const Mask& mask) {
  if (fields.takes(Shown::kInLines)) {
    const std::vector<ClassShare> shares = mask.shares();
    std::optional<FieldList> labels;
    if (!mask.labels.empty())
      labels = list_of(shares, [&](ClassShare each) { return mask.label(each.index); });
    std::vector<Column> columns = class_columns(shares, std::move(labels));
    const auto share = [&](ClassShare each) { return fields.rounded(each.share, kScoreDecimals); };
    columns.push_back({"share", "shares", list_of(shares, share)});
    fields.add_table("classes", std::move(columns));
  }
  fields.add("width", static_cast<int>(mask.classes.shape().at(1)), Shown::kInMessages);
  fields.add("height", static_cast<int>(mask.classes.shape().at(0)), Shown::kInMessages);
  fields.add("mask", mask.classes, Shown::kInMessages);
}

void add_answer(Fields& fields, const NamedTensors& outputs) {
  const auto dtype = [](const NamedTensor& each) { return name_of(each.tensor.dtype()); };
  const auto shape = [](const NamedTensor& each) {
    return list_of(each.tensor.shape(), [](std::int64_t side) { return side; });
  };
  fields.add_named_table("outputs", {{"name", "names", list_of(outputs, &NamedTensor::name)},
                                     {"dtype", "dtypes", list_of(outputs, dtype)},
                                     {"shape", "shapes", list_of(outputs, shape)},
                                     {"tensor", "tensors", list_of(outputs, &NamedTensor::tensor),
                                      Shown::kInMessages}});
}

}  // namespace

void add_fields(Fields& fields, const Answer& answer) {
  std::visit([&](const auto& held) { add_answer(fields, held); }, answer);
}

}  // namespace edgert
