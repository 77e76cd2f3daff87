// The fields of each kind of answer.
#include <array>
#include <utility>

#include "base/text.h"
#include "edgert/heads.h"
#include "heads/labels.h"

namespace edgert {
namespace {

using Labels = std::vector<std::string>;

constexpr int kScoreDecimals = 6;

// The columns that every table of classes starts with. Each item has an `index`.
template <typename Item>
std::vector<Column> class_columns(const std::vector<Item>& items, const Labels& labels) {
  std::vector<Column> columns;
  columns.push_back({"class", "classes", list_of(items, &Item::index)});
  const auto label = [&](const Item& item) { return label_of(item.index, labels); };
  if (!labels.empty()) columns.push_back({"label", "labels", list_of(items, label)});
  return columns;
}

template <typename Item>
std::vector<Column> scored_columns(const Fields& fields, const std::vector<Item>& items,
                                   const Labels& labels) {
  std::vector<Column> columns = class_columns(items, labels);
  const auto score = [&](const Item& item) { return fields.rounded(item.score, kScoreDecimals); };
  columns.push_back({"score", "scores", list_of(items, score)});
  return columns;
}

struct ClassShare {
  int index;
  double share;  // Of all the frame's pixels.
};

std::vector<ClassShare> class_shares(const Tensor& mask) {
  std::array<std::int64_t, kUnseen + 1> counts{};
  const auto* classes = static_cast<const std::uint8_t*>(mask.data());
  for (std::size_t i = 0; i < mask.size(); ++i) ++counts[classes[i]];
  const auto pixels = static_cast<double>(mask.size());
  std::vector<ClassShare> shares;
  for (int index = 0; index < kUnseen; ++index) {
    if (counts[index] > 0) shares.push_back({index, static_cast<double>(counts[index]) / pixels});
  }
  return shares;
}

void add_answer(Fields& fields, const std::vector<ClassScore>& best, const Labels& labels) {
  fields.add_table("topk", scored_columns(fields, best, labels));
}

void add_answer(Fields& fields, const std::vector<Detection>& found, const Labels& labels) {
  std::vector<Column> columns = scored_columns(fields, found, labels);
  const auto box = [&](const Detection& each) { return fields.corners(each.box); };
  columns.push_back({"box", "boxes", list_of(found, box)});
  fields.add_table("boxes", std::move(columns));
}

void add_answer(Fields& fields, const Tensor& mask, const Labels& labels) {
  if (fields.takes(Shown::kInLines)) {
    const std::vector<ClassShare> shares = class_shares(mask);
    std::vector<Column> columns = class_columns(shares, labels);
    const auto share = [&](ClassShare each) { return fields.rounded(each.share, kScoreDecimals); };
    columns.push_back({"share", "shares", list_of(shares, share)});
    fields.add_table("classes", std::move(columns));
  }
  fields.add("width", static_cast<int>(mask.shape()[1]), Shown::kInMessages);
  fields.add("height", static_cast<int>(mask.shape()[0]), Shown::kInMessages);
  fields.add("mask", mask, Shown::kInMessages);
}

void add_answer(Fields& fields, const NamedTensors& outputs, const Labels& /*labels*/) {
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

void add_fields(Fields& fields, const Answer& answer, const Labels& labels) {
  std::visit([&](const auto& held) { add_answer(fields, held, labels); }, answer);
}

}  // namespace edgert
