// How a model's outputs become an answer: one line of text, settled against the model.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/answer.h"
#include "edgert/api.h"
#include "edgert/geometry.h"
#include "edgert/names.h"
#include "edgert/recipe.h"
#include "edgert/tensor.h"

namespace edgert {

enum class HeadKind { kTopk, kMask, kBoxes, kRaw };
EDGERT_NAMED_ENUM(HeadKind);

// What is still to be applied to an output's scores.
enum class Activation { kNone, kSoftmax, kSigmoid };
EDGERT_NAMED_ENUM(Activation);

// docs/heads.md gives each format's outputs.
enum class BoxFormat {
  kAuto,  // The only one that fits the outputs' names and shapes.
  kYolov5,
  kYolov8,  // Also YOLO11 and YOLO12.
  kCorners,
  kYolov7,
  kYolox,
  kRtdetr,
  kDetr,
  kSsd,
  kYunet,
  kBlazeface,
};
EDGERT_NAMED_ENUM(BoxFormat);

// What a detector's coordinates count.
enum class BoxUnits { kPixels, kShares };  // Of the input tensor; of its width and height.
EDGERT_NAMED_ENUM(BoxUnits);

// The words of a head's line, such as "boxes format=yolov8 keypoints=17 min_score=0.4". Each member
// is the word of its name, and is inferred or has a default if it is unset. Flags are yes or no.
struct EDGERT_API HeadOptions {
  std::optional<HeadKind> kind;          // The first word, which may be left out or be "auto".
  std::optional<std::string> output;     // The output to read; for a detector, its scores.
  std::optional<Activation> activation;  // For topk, a mask of one channel, and detr.
  std::vector<double> quant_scale;       // An integer output is (value - zero_point) * quant_scale.
  std::vector<double> zero_point;        // One for all outputs, or one for each of the model's.

  std::optional<int> k;          // For topk: 5.
  std::optional<Layout> layout;  // For mask: where the output has its classes.

  // For boxes.
  std::optional<BoxFormat> format;
  std::optional<double> min_score;
  std::optional<double> iou;  // Boxes of one class that overlap a better one by more are removed.
  std::optional<bool> nms;    // Unset: as the format needs, and for corners if `iou` is set.
  std::optional<int> max_boxes;  // 300.
  std::optional<bool> clip;      // To the frame: yes.
  std::optional<BoxUnits> units;
  std::optional<bool> transposed;      // For yolov8: the output is (boxes, values).
  std::optional<int> keypoints;        // How many each box has.
  std::optional<int> keypoint_values;  // 3 for x, y and a score, or 2.
  std::optional<bool> masks;           // Unset: if the model has an output of prototypes.
  std::optional<bool> angle;           // The boxes are turned.

  // Throws InvalidInput, naming the word at fault. An empty line sets nothing.
  static HeadOptions parse(std::string_view text);
  // The line that parse() turns back into these options.
  std::string text() const;
  // Throws InvalidInput for a value that is out of range.
  void validate() const;

  // These words, and those of `base` that they leave unset. If they name another kind or another
  // output than `base` does, none of its words apply. Words of other kinds are left out.
  HeadOptions over(const HeadOptions& base) const;
};

// All that a head needs to know of a model. Shapes may have free dimensions.
struct ModelOutline {
  TensorInfo image;  // The input that takes the frames.
  Size image_size;   // As the recipe has it. Zero: from `image`, if that says.
  std::vector<TensorInfo> outputs;
  // By output's name, ONNX's name for what computes it, behind any cast, reshape or requantization.
  // Softmax and Sigmoid give probabilities; Gemm, MatMul, Conv and LogSoftmax give logits.
  std::map<std::string, std::string> last_operators;
};

// One way to read a model's outputs. What the outline leaves open is settled by the first frame
// that shows it. Safe to call from several threads; copies share what is settled.
class EDGERT_API Head {
 public:
  // `labels` has each class's name at its number, with "" for none, or is empty. With no kind in
  // `options`, the head is boxes if the outputs are plainly a detector's, topk for class scores,
  // and otherwise raw. Throws InvalidInput if the words or labels do not fit, or if two readings
  // do.
  explicit Head(const ModelOutline& model, const HeadOptions& options = {},
                std::vector<std::string> labels = {});

  HeadKind kind() const;
  // The words that were given, with those that the outline settled: the line to store.
  const HeadOptions& options() const;
  const std::vector<std::string>& labels() const;

  // `outputs` are one item's: a first axis that is the batch has a length of 1. The answer may
  // share their memory if they own it. Throws ModelError for NaN, and InvalidInput for other data
  // that disproves the reading.
  Answer operator()(const NamedTensors& outputs, const Transform& transform) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace edgert
