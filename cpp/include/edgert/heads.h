// Turns the raw outputs of common kinds of model into answers. Each takes a batch of one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "edgert/api.h"
#include "edgert/fields.h"
#include "edgert/geometry.h"
#include "edgert/names.h"
#include "edgert/recipe.h"
#include "edgert/tensor.h"

namespace edgert {

struct ClassScore {
  int index = 0;
  float score = 0;
};

// The `k` likeliest classes, best first, with probabilities. Values that already form a
// distribution are kept, and so is a lone value; others go through softmax.
EDGERT_API std::vector<ClassScore> topk(const Tensor& scores, int k = 5);

// Marks the pixels of a mask that the model did not see, such as those outside a centre crop.
inline constexpr std::uint8_t kUnseen = 255;

// The class of every frame pixel, as uint8 (height, width), for up to 255 classes. `output` holds
// scores in `layout`, at any resolution, or else whole class numbers. A single channel
// of scores is cut at 0.5 if it lies within 0 to 1, and at 0 otherwise.
EDGERT_API Tensor mask(const Tensor& output, const Transform& transform,
                       Layout layout = Layout::kNchw);

enum class BoxFormat {
  kAuto,     // From the shape. Refuses (N, 6), which could be kYolov5 or kCorners.
  kYolov5,   // (N, 5 + classes): centre, size, objectness, class scores.
  kYolov8,   // (4 + classes, N): centre, size, class scores. Also YOLO11.
  kCorners,  // (N, 6): x1, y1, x2, y2, score, class.
};
EDGERT_NAMED_ENUM(BoxFormat);

struct BoxOptions {
  BoxFormat format = BoxFormat::kAuto;
  double min_score = 0.25;
  double iou = 0.45;  // Boxes of one class that overlap a better one by more are removed.
  int max_boxes = 300;
};

struct Detection {
  Box box;  // In frame coordinates, clipped to the frame.
  float score = 0;
  int index = 0;  // The class.
};

// Detections, best first, from an output whose coordinates are in the input tensor's pixels.
EDGERT_API std::vector<Detection> boxes(const Tensor& output, const Transform& transform,
                                        const BoxOptions& options = {});

// Intersection over union; 0 for boxes without area.
EDGERT_API double iou(const Box& a, const Box& b);

// Greedy non-maximum suppression: the indices that stay, best first. With `classes`, only boxes of
// the same class suppress each other.
EDGERT_API std::vector<int> nms(const std::vector<Box>& boxes, const std::vector<float>& scores,
                                double iou = 0.5, const std::vector<int>& classes = {});

enum class HeadKind { kTopk, kMask, kBoxes, kRaw };
EDGERT_NAMED_ENUM(HeadKind);

struct HeadOptions {
  std::optional<HeadKind> kind;  // Unset: kTopk if the output holds class scores, or else kRaw.
  std::optional<std::string> output;  // The one to read. Unset: the first.
  std::vector<std::string> labels;    // Empty, or each class's name at its number; "" for none.
  int top = 5;                        // For kTopk.
  Layout layout = Layout::kNchw;      // For kMask.
  BoxOptions boxes;
};

// What topk(), mask() or boxes() gave, or for kRaw every output as it is.
using Answer = std::variant<std::vector<ClassScore>, Tensor, std::vector<Detection>, NamedTensors>;

// One way to read a model's outputs, settled when the model opens.
class EDGERT_API Head {
 public:
  // `image` is the input that takes the frames. Throws InvalidInput if there is no such output.
  Head(const TensorInfo& image, const std::vector<TensorInfo>& outputs, HeadOptions options = {});

  HeadKind kind() const { return kind_; }
  const std::vector<std::string>& labels() const { return options_.labels; }

  // Throws InvalidInput if the output does not fit the head, or the labels do not fit the output.
  Answer operator()(const NamedTensors& outputs, const Transform& transform) const;

 private:
  HeadOptions options_;
  HeadKind kind_;
  std::string output_;
};

// Throws InvalidInput if there are labels, but none for one of the answer's classes.
EDGERT_API void add_fields(Fields& fields, const Answer& answer,
                           const std::vector<std::string>& labels = {});

}  // namespace edgert
