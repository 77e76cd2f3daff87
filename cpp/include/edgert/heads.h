// The heads as plain functions of one output, with a batch of one. They follow Head's rules, but
// each call infers anew what it is not told.
#pragma once

#include <optional>
#include <vector>

#include "edgert/answer.h"
#include "edgert/api.h"
#include "edgert/geometry.h"
#include "edgert/head.h"
#include "edgert/recipe.h"
#include "edgert/tensor.h"

namespace edgert {

// The `k` likeliest classes, best first, with probabilities. Values within 0 to 1 are kept, and so
// is a lone value; 8-bit probabilities are scaled to that range; logits go through softmax.
EDGERT_API std::vector<ClassScore> topk(const Tensor& scores, int k = 5);

// The class of every frame pixel, as uint8 (height, width), for up to 255 classes. `output` holds
// scores at any resolution, or else whole class numbers. Without a `layout`, its shape tells. A
// single channel of scores is cut at 0.5 if it lies within 0 to 1, and at 0 otherwise.
EDGERT_API Tensor mask(const Tensor& output, const Transform& transform,
                       std::optional<Layout> layout = std::nullopt);

struct BoxOptions {
  BoxFormat format = BoxFormat::kAuto;
  double min_score = 0.25;
  double iou = 0.45;  // Boxes of one class that overlap a better one by more are removed.
  int max_boxes = 300;
};

// Detections, best first, for the formats that have one output.
EDGERT_API std::vector<Detection> boxes(const Tensor& output, const Transform& transform,
                                        const BoxOptions& options = {});

// Intersection over union; 0 for boxes without area.
EDGERT_API double iou(const Box& a, const Box& b);

// Greedy non-maximum suppression: the indices that stay, best first. With `classes`, only boxes of
// the same class suppress each other.
EDGERT_API std::vector<int> nms(const std::vector<Box>& boxes, const std::vector<float>& scores,
                                double iou = 0.5, const std::vector<int>& classes = {});

}  // namespace edgert
