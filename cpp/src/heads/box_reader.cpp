#include "heads/box_reader.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "edgert/error.h"
#include "heads/class_map.h"
#include "heads/instance_mask.h"
#include "heads/labels.h"
#include "heads/placing.h"
#include "heads/values.h"

namespace edgert {
namespace {

// No centre that is a share lies further out, and no object's centre lies within so many pixels.
constexpr double kFarthestShare = 2;

void check_finite(const Candidate& found) {
  double sum = 0;
  for (const Keypoint& point : found.keypoints) sum += point.x + point.y;
  if (!is_finite(found.box) || !std::isfinite(sum)) refuse_nan("boxes");
}

void scale_to_pixels(Candidate& found, Size input) {
  const auto [width, height] = input;
  const Box& box = found.box;
  found.box = {box.x1 * width, box.y1 * height, box.x2 * width, box.y2 * height};
  for (Keypoint& point : found.keypoints) {
    point.x *= width;
    point.y *= height;
  }
}

// What else the values after a dense format's classes might be.
std::string_view hint_for(const Reading& reading) {
  const BoxFormat name = reading.format->name;
  if ((name != BoxFormat::kYolov8 && name != BoxFormat::kYolov5) || reading.extras.width() != 0)
    return "";
  return ". If its boxes have points or are turned, add keypoints=17, say, or angle=yes to the "
         "head";
}

}  // namespace

BoxReader::BoxReader(Reading reading, const Clues& clues)
    : reading_(std::move(reading)),
      options_(clues.options),
      labels_(clues.labels),
      is_guess_(!options_.format && reading_.match != Match::kPlain) {
  try {
    check_labels(labels_, reading_.classes);
  } catch (const InvalidInput& error) {
    const bool has_spare = static_cast<std::int64_t>(labels_.size()) < reading_.classes;
    throw InvalidInput(concat(error.what(), has_spare ? hint_for(reading_) : ""));
  }
  if (!labels_.empty()) labels_.insert(labels_.begin(), reading_.first_labelled, "");
  std::vector<std::size_t> read = reading_.outputs;
  for (const std::size_t output : read) extents_.push_back(clues.extent(output));
  if (reading_.extras.coefficients != 0) read.push_back(reading_.extras.prototypes);
  for (const std::size_t output : read) {
    const TensorInfo& info = clues.model.outputs[output];
    if (is_floating(info.dtype) || element_size(info.dtype) > 2 || !options_.quant_scale.empty())
      continue;
    throw InvalidInput(concat("boxes: the output ", info.name, info.name.empty() ? "" : " ", "is ",
                              name_of(info.dtype), ", and nothing says what its steps are; add ",
                              "quant_scale= and zero_point= to the head"));
  }
}

Candidates BoxReader::decode(const std::vector<Tensor>& outputs, Size input) {
  const Format& format = *reading_.format;
  Decoding frame{reading_, {}, input, options_.min_score.value_or(format.min_score), is_guess_};
  std::vector<Tensor> floats;
  for (const std::size_t output : reading_.outputs) {
    const Tensor& tensor = floats.emplace_back(as_floats(outputs[output]));
    const auto [rows, columns] = extent_of(tensor.shape()).value_or(Extent{});
    const Extent& fixed = extents_[frame.tables.size()];
    const bool by_column = reading_.by_column;
    const Table table{tensor.floats(), by_column ? columns : rows, by_column ? rows : columns,
                      by_column};
    const std::int64_t width = by_column ? fixed.rows : fixed.columns;
    if (rows == kFree || rows * columns != static_cast<std::int64_t>(tensor.size()) ||
        (width != kFree && width != table.width)) {
      throw InvalidInput(concat("one item's output cannot be ", to_string(tensor.shape())));
    }
    frame.tables.push_back(table);
  }
  if (frame.tables.size() == 2 && frame.tables[0].count != frame.tables[1].count)
    throw InvalidInput("it does not have a box for each row of scores");
  Candidates found = format.decode(frame);
  std::for_each(found.begin(), found.end(), check_finite);
  if (are_shares(found, input)) {
    for (Candidate& each : found) scale_to_pixels(each, input);
  }
  return found;
}

bool BoxReader::are_shares(const Candidates& found, Size input) {
  if (options_.units) return options_.units == BoxUnits::kShares;
  const Coordinates usual = reading_.format->coordinates;
  if (usual == Coordinates::kPixels || found.empty()) return false;
  const bool are_small = std::all_of(found.begin(), found.end(), [](const Candidate& each) {
    const Point centre = centre_of(each.box);
    return std::max(std::abs(centre.x), std::abs(centre.y)) <= kFarthestShare;
  });
  if (usual == Coordinates::kEither) {
    const bool can_tell = std::min(input.width, input.height) > 4 * kFarthestShare;
    if (units_.settle(are_small && can_tell ? Seen::kShares : Seen::kPixels) == Seen::kPixels)
      return false;
  }
  if (!are_small) {
    throw InvalidInput(
        "its boxes are not shares of the input; if they are pixels, add units=pixels to the head");
  }
  if (std::any_of(found.begin(), found.end(), [](const Candidate& each) {
        return each.box.x2 < each.box.x1 || each.box.y2 < each.box.y1;
      })) {
    throw InvalidInput(
        "it has a box that ends before it starts; centres and sizes are format=rtdetr or detr");
  }
  const BoxFormat name = reading_.format->name;
  if (is_guess_ && (name == BoxFormat::kYolov5 || name == BoxFormat::kYolov8))
    throw InvalidInput("its boxes are shares, as in several formats; say which as the head");
  return true;
}

Tensor BoxReader::prototypes_in(const std::vector<Tensor>& outputs) const {
  const Extras& extras = reading_.extras;
  const Tensor& prototypes = outputs[extras.prototypes];
  const Shape& shape = prototypes.shape();
  if (shape.size() != 4 || shape[0] != 1 || prototypes.size() == 0 ||
      Grid::of(nullptr, shape, extras.layout).channels != extras.coefficients) {
    throw InvalidInput(concat("boxes: the prototypes are ", to_string(shape), ", but one item's ",
                              extras.coefficients, " are needed"));
  }
  return prototypes.owner() ? prototypes : prototypes.copy();
}

Suppress* BoxReader::suppression() const {
  Suppress* const own = reading_.format->suppress;
  const bool usual =
      own != keep_best || (reading_.format->name == BoxFormat::kCorners && options_.iou);
  if (!options_.nms.value_or(usual)) return keep_best;
  if (reading_.extras.angle) return suppress_turned;
  return own == keep_best ? suppress_greedily : own;
}

bool BoxReader::clip(Detection& found, Size frame) const {
  const Box inside = clipped(found.bounds(), frame);
  if (!found.angle) found.box = inside;
  if (reading_.format->clips_keypoints) {
    for (Keypoint& point : found.keypoints) {
      point.x = std::clamp<double>(point.x, 0, frame.width);
      point.y = std::clamp<double>(point.y, 0, frame.height);
    }
  }
  return inside.x2 > inside.x1 && inside.y2 > inside.y1;
}

Detections BoxReader::read(const std::vector<Tensor>& outputs, const Transform& transform) {
  Candidates found;
  try {
    found = decode(outputs, transform.tensor_size());
  } catch (const InvalidInput& error) {
    const std::string_view why = error.what();
    throw InvalidInput(concat("boxes: the output ", to_string(outputs[reading_.outputs[0]].shape()),
                              " is not ", name_of(reading_.format->name), ": ", why,
                              starts_with(why, "it has a score") ? hint_for(reading_) : ""));
  }
  found = suppression()(std::move(found), options_.iou.value_or(reading_.format->iou),
                        options_.max_boxes.value_or(kUsualMaxBoxes));
  const Extras& extras = reading_.extras;
  Detections answer;
  answer.frame_size = transform.frame_size();
  answer.keypoint_count = static_cast<int>(extras.keypoints);
  answer.has_labels = !labels_.empty();
  answer.has_angles = extras.angle;
  answer.has_masks = extras.coefficients != 0;
  answer.items.reserve(found.size());
  const Tensor prototypes = answer.has_masks && !found.empty() ? prototypes_in(outputs) : Tensor();
  for (Candidate& each : found) {
    // A mask is cropped to its box, and YOLO26 can give one that ends before it starts.
    if (answer.has_masks && (each.box.x2 < each.box.x1 || each.box.y2 < each.box.y1)) continue;
    Detection placed = (extras.angle ? placed_turned : placed_upright)(each, transform);
    if (options_.clip.value_or(true) && !clip(placed, answer.frame_size)) continue;
    if (answer.has_labels) placed.label = label_of(placed.index, labels_);
    if (answer.has_masks) {
      placed.mask = mask_of_prototypes(prototypes, extras.layout, std::move(each.coefficients),
                                       each.box, transform);
    }
    answer.items.push_back(std::move(placed));
  }
  return answer;
}

}  // namespace edgert
