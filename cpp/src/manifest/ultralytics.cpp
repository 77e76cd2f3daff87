#include "manifest/ultralytics.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/log.h"
#include "manifest/literals.h"

namespace edgert::ultralytics {
namespace {

struct TaskRow {
  std::string_view name;
  Fit fit;
  std::size_t least_rank;  // Of the first output.
  std::size_t most_rank;
  std::string_view head;
};

constexpr std::array<TaskRow, 7> kTasks{{
    {"detect", Fit::kLetterbox, 3, 3, "boxes"},
    {"pose", Fit::kLetterbox, 3, 3, "boxes"},
    {"segment", Fit::kLetterbox, 3, 3, "boxes masks=yes"},
    {"obb", Fit::kLetterbox, 3, 3, "boxes angle=yes"},
    {"semantic", Fit::kLetterbox, 3, 4, "mask"},
    {"classify", Fit::kCrop, 2, 2, "topk activation=none"},
    {"depth", Fit::kStretch, 3, 4, "raw"},
}};

class Entries {
 public:
  explicit Entries(const Metadata& metadata) : metadata_(metadata) {}

  bool has(const char* key) const { return metadata_.count(key) != 0; }
  std::string_view text(const char* key) const {
    return has(key) ? metadata_.at(key) : std::string_view();
  }
  bool holds(const char* key, std::string_view part) const {
    return lower_case(std::string(text(key))).find(part) != std::string::npos;
  }

  // Empty if the entry is missing or cannot be read.
  template <typename Value>
  Value parsed(const char* key, Value (*parse)(std::string_view)) const {
    try {
      if (has(key)) return parse(text(key));
    } catch (const InvalidInput& error) {
      write_log(LogLevel::kWarning, concat("the model's metadata entry ", in_quotes(key),
                                           " cannot be read, so it is not used: ", error.what()));
    }
    return {};
  }

  bool name_a_task() const {
    return has("task") && (text("author") == "Ultralytics" || (has("stride") && has("imgsz")));
  }
  // YOLOv5's own exporter, and its forks, write no more than these two.
  bool are_yolov5s() const { return !has("task") && has("stride") && has("names"); }
  // Older releases do not name the head.
  bool are_rtdetrs() const {
    if (has("head")) return holds("head", "rtdetr");
    return starts_with(lower_case(std::string(text("description"))), "ultralytics rtdetr");
  }

 private:
  const Metadata& metadata_;
};

bool has_rank_for(const TaskRow& task, const Shape& output) {
  return output.size() >= task.least_rank && output.size() <= task.most_rank;
}

const TaskRow* task_of(const Entries& entries, const Shape& output) {
  // YOLOv5's classifiers have the same entries as its detectors, but another recipe.
  if (entries.are_yolov5s()) return has_rank_for(kTasks[0], output) ? kTasks.data() : nullptr;
  const auto* found = std::find_if(kTasks.begin(), kTasks.end(), [&](const TaskRow& row) {
    return row.name == entries.text("task");
  });
  return entries.name_a_task() && found != kTasks.end() ? found : nullptr;
}

std::optional<Recipe> recipe_for(const TaskRow& task, const Entries& entries,
                                 const TensorInfo& input) {
  const Shape& shape = input.shape;
  if (shape.size() != 4 || element_size(input.dtype) == 1) return {};
  Recipe recipe;
  recipe.scale = 1.0 / 255;
  if (entries.text("channels") == "1" || shape[1] == 1) recipe.color = Color::kGray;
  // `imgsz` has the height first. A side that the graph fixes is left to the graph.
  if (std::any_of(shape.begin() + 1, shape.end(), [](std::int64_t side) { return side < 0; })) {
    const std::vector<int> size = entries.parsed("imgsz", literals::read_numbers);
    if (!size.empty() && shape[2] < 0) recipe.height = size.front();
    if (!size.empty() && shape[3] < 0) recipe.width = size.back();
  }
  try {
    const Recipe fitted = fit_recipe(recipe, input);
    recipe.fit = entries.are_rtdetrs() ? Fit::kStretch : task.fit;
    if (recipe.fit == Fit::kLetterbox) recipe.pad = {114};
    if (recipe.fit == Fit::kCrop) {
      recipe.resize = Resize::kPillowBilinear;
      if (fitted.width != fitted.height) recipe.fit = Fit::kStretch;  // As torchvision's Resize.
    }
    return recipe;
  } catch (const InvalidInput&) {
    return {};
  }
}

std::string box_words(const Entries& entries, const Shape& output) {
  if (entries.are_rtdetrs()) return " format=rtdetr";
  if (entries.are_yolov5s()) return "";  // Its forks differ, so the shape decides.
  // Releases before the `end2end` entry know YOLOv10 by its six columns.
  const bool is_final = entries.holds("end2end", "true") || entries.holds("args", "'nms': true") ||
                        (!entries.has("end2end") && output.back() == 6);
  std::string words = is_final ? " format=corners nms=no" : " format=yolov8 iou=0.7";
  if (const auto points = entries.parsed("kpt_shape", literals::read_numbers); points.size() == 2)
    words += concat(" keypoints=", points[0], " keypoint_values=", points[1]);
  return words;
}

}  // namespace

Manifest read(const Metadata& metadata, const std::vector<TensorInfo>& inputs,
              const std::vector<TensorInfo>& outputs) {
  const Entries entries(metadata);
  const TaskRow* task = outputs.empty() ? nullptr : task_of(entries, outputs[0].shape);
  Manifest manifest;
  if (task == nullptr || inputs.empty()) return manifest;
  if (const auto recipe = recipe_for(*task, entries, inputs[0]))
    manifest.recipes.emplace(inputs[0].name, *recipe);
  if (!has_rank_for(*task, outputs[0].shape)) return manifest;
  manifest.head = task->head;
  if (starts_with(task->head, "boxes")) manifest.head += box_words(entries, outputs[0].shape);
  if (task->head != "raw") manifest.labels = entries.parsed("names", literals::read_names);
  // A lone class is 1 in its mask, on a background of 0.
  if (task->head == "mask" && manifest.labels.size() == 1)
    manifest.labels.emplace(manifest.labels.begin());
  return manifest;
}

Metadata silenced(Metadata metadata) {
  if (const Entries entries(metadata); entries.name_a_task() || entries.are_yolov5s()) {
    for (const char* key : {"task", "head", "names", "kpt_shape", "end2end"}) metadata.erase(key);
  }
  return metadata;
}

}  // namespace edgert::ultralytics
