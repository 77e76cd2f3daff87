// When a detector's reading is settled: as the model opens or, if free sides leave it open, by the
// shapes of the first frame's outputs.
#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
#include <utility>

#include "base/fork.h"
#include "base/text.h"
#include "edgert/error.h"
#include "edgert/heads.h"
#include "heads/box_reader.h"

namespace edgert {
namespace {

bool has_free_sides(const ModelOutline& model) {
  return model.image_size.width == 0 ||
         std::any_of(model.outputs.begin(), model.outputs.end(), [](const TensorInfo& each) {
           const Shape& shape = each.shape;
           return shape.empty() ||
                  std::any_of(shape.begin() + (shape.size() > 2 ? 1 : 0), shape.end(),
                              [](std::int64_t side) { return side < 0; });
         });
}

bool is_complete(const Reading& reading, const Clues& clues) {
  return reading.width != kFree &&
         (reading.outputs.size() != 2 || clues.extent(reading.outputs[1]).columns != kFree);
}

// Only a count of candidates can break a tie between readings whose widths are known, and it does
// so only for the grids of YOLO.
bool may_be_told_apart(const Readings& tied) {
  return std::all_of(tied.begin(), tied.end(), [](const Reading& each) {
    const BoxFormat name = each.format->name;
    return each.width == kFree || (each.match != Match::kPlain &&
                                   (name == BoxFormat::kYolov5 || name == BoxFormat::kYolov8 ||
                                    name == BoxFormat::kYolox));
  });
}

class LateReader {
 public:
  LateReader(const Clues& clues, Match least)
      : model_(clues.model), options_(clues.options), labels_(clues.labels), least_(least) {}

  BoxReader& settled(const std::vector<Tensor>& outputs, Size input) {
    if (const std::lock_guard lock(mutex_); reader_) return *reader_;
    ModelOutline model = model_;
    model.image_size = input;
    for (std::size_t i = 0; i < outputs.size(); ++i)
      model.outputs[i].shape = outline_of(outputs[i], input).outputs[0].shape;
    const Clues clues{model, options_, labels_};
    const Readings readings = readings_of(clues);
    const Readings best = best_of(readings, clues, least_);
    if (best.size() != 1) refuse_readings(best.empty() ? readings : best, clues);
    auto reader = std::make_unique<BoxReader>(best[0], clues);
    const std::lock_guard lock(mutex_);
    if (!reader_) reader_ = std::move(reader);
    return *reader_;
  }

 private:
  ModelOutline model_;
  HeadOptions options_;
  Labels labels_;
  Match least_;
  BriefMutex mutex_;
  std::unique_ptr<BoxReader> reader_;
};

}  // namespace

Reader open_boxes(const ModelOutline& model, HeadOptions& options, const Labels& labels) {
  const Clues clues{model, options, labels};
  const Readings readings = readings_of(clues);
  const Readings best = best_of(readings, clues, Match::kPossible);
  if (best.size() == 1 && is_complete(best[0], clues)) {
    auto reader = std::make_shared<BoxReader>(best[0], clues);
    // A mere guess is not stored, so that it is still checked as one.
    if (options.format || best[0].match == Match::kPlain) options = options.over(words_of(best[0]));
    return [reader](const std::vector<Tensor>& outputs, const Transform& transform) {
      return reader->read(outputs, transform);
    };
  }
  if (readings.empty() || !has_free_sides(model) || (best.size() > 1 && !may_be_told_apart(best)))
    refuse_readings(best, clues);
  const bool was_tied = best.size() > 1 && best[0].width != kFree;
  auto late = std::make_shared<LateReader>(clues, was_tied ? Match::kPlain : Match::kPossible);
  return [late](const std::vector<Tensor>& outputs, const Transform& transform) {
    return late->settled(outputs, transform.tensor_size()).read(outputs, transform);
  };
}

std::vector<Detection> boxes(const Tensor& output, const Transform& transform,
                             const BoxOptions& options) {
  if (std::isnan(options.min_score) || options.max_boxes < 1) {
    throw InvalidInput(concat("boxes: min_score is ", options.min_score, " and max_boxes ",
                              options.max_boxes,
                              ", but a number and a count of 1 or more are needed"));
  }
  HeadOptions words;
  if (options.format != BoxFormat::kAuto) words.format = options.format;
  words.iou = options.iou;
  words.max_boxes = options.max_boxes;
  words.validate();
  words.min_score = options.min_score;
  const Reader reader = open_boxes(outline_of(output, transform.tensor_size()), words, {});
  return std::get<Detections>(reader({output}, transform)).items;
}

}  // namespace edgert
