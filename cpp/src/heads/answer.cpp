// An answer's geometry, and its text for a person.
#include "edgert/answer.h"

#include <array>
#include <cmath>
#include <iomanip>

#include "base/text.h"
#include "heads/candidate.h"
#include "heads/labels.h"

namespace edgert {
namespace {

std::string with_decimals(double number, int decimals) {
  return concat(std::fixed, std::setprecision(decimals), number);
}

std::string text_of(const Classes& best) {
  std::size_t i = 0;
  return join(best.items, ", ", [&](const ClassScore& each) {
    const std::string label = i < best.labels.size() ? best.labels[i++] : "";
    return concat(name_or_number(label, each.index), " ", with_decimals(each.score, 3));
  });
}

std::string text_of(const Detection& found) {
  const std::array sides{found.box.x1, found.box.y1, found.box.x2, found.box.y2};
  const auto whole = [](double side) { return with_decimals(std::nearbyint(side) + 0.0, 0); };
  std::string text = name_or_number(found.label, found.index);
  if (found.track && *found.track >= 0) text += concat(" #", *found.track);
  text += concat(" ", with_decimals(found.score, 2), " at [", join(sides, ", ", whole), "]");
  if (found.angle) text += concat(" turned ", whole(*found.angle), " degrees");
  if (found.then) text += concat(" (", to_string(*found.then), ")");
  return text;
}

std::string text_of(const Detections& found) {
  return join(found.items, ", ", [](const Detection& each) { return text_of(each); });
}

std::string text_of(const Mask& mask) {
  return join(mask.shares(), ", ", [&](const ClassShare& each) {
    return concat(mask.label(each.index), " ", with_decimals(each.share * 100, 1), "%");
  });
}

std::string text_of(const NamedTensors& outputs) {
  return join(outputs, ", ", [](const NamedTensor& each) {
    const Shape& shape = each.tensor.shape();
    return concat(each.name, " ", name_of(each.tensor.dtype()), " ",
                  shape.size() == 1 ? concat("(", shape[0], ",)") : to_string(shape));
  });
}

}  // namespace

Region Detection::region() const {
  const Point centre = centre_of(box);
  return {centre.x, centre.y, box.x2 - box.x1, box.y2 - box.y1, angle.value_or(0)};
}

Box Detection::bounds() const {
  if (!angle) return box;
  const Region turned = region();
  const double cos = std::abs(std::cos(*angle / kDegreesPerRadian));
  const double sin = std::abs(std::sin(*angle / kDegreesPerRadian));
  return box_around(turned.cx, turned.cy, turned.width * cos + turned.height * sin,
                    turned.width * sin + turned.height * cos);
}

std::vector<ClassShare> Mask::shares() const {
  std::array<std::int64_t, kUnseen + 1> counts{};
  const auto* numbers = static_cast<const std::uint8_t*>(classes.data());
  for (std::size_t i = 0; i < classes.size(); ++i) ++counts[numbers[i]];
  const auto pixels = static_cast<double>(classes.size());
  std::vector<ClassShare> present;
  for (int index = 0; index < kUnseen; ++index) {
    if (counts[index] > 0) present.push_back({index, static_cast<double>(counts[index]) / pixels});
  }
  return present;
}

std::string Mask::label(int index) const {
  const bool is_listed = index >= 0 && static_cast<std::size_t>(index) < labels.size();
  return name_or_number(is_listed ? labels[index] : "", index);
}

std::string to_string(const Answer& answer) {
  const std::string text = std::visit([](const auto& held) { return text_of(held); }, answer);
  return text.empty() ? "nothing" : text;
}

}  // namespace edgert
