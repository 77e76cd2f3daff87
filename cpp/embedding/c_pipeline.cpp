#include <algorithm>
#include <memory>
#include <utility>

#include "c_calls.h"

struct edgert_pipeline {
  edgert::Pipeline pipeline;
};

namespace edgert::c {
namespace {

// The C structures, and the answer that their pointers lead into.
class OwnedAnswer : public edgert_answer {
 public:
  explicit OwnedAnswer(std::shared_ptr<const Answer> answer)
      : edgert_answer{}, answer_(std::move(answer)) {
    std::visit([this](const auto& held) { describe(held); }, *answer_);
    count = items_.size();
    items = items_.data();
    tensor_count = tensors_.size();
    tensors = tensors_.data();
  }

  const InstanceMask& mask_of(std::size_t item) const {
    const auto* found = std::get_if<Detections>(answer_.get());
    if (found == nullptr || !found->has_masks)
      throw InvalidInput("the answer has no instance masks");
    if (item >= count) throw InvalidInput(concat("there is no item ", item, " among ", count));
    return found->items[item].mask.value();
  }

 private:
  edgert_item& add_item(int index, float score, const char* label) {
    edgert_item& item = items_.emplace_back();
    item.index = index;
    item.score = score;
    item.label = label;
    item.track = kUnconfirmed;
    return item;
  }

  void add_tensor(const char* name, const Tensor& tensor) {
    tensors_.push_back({name, c_name_of(tensor.dtype()), tensor.shape().size(),
                        tensor.shape().data(), tensor.data(), tensor.bytes()});
  }

  void describe(const Classes& best) {
    kind = EDGERT_CLASSES;
    for (std::size_t i = 0; i < best.items.size(); ++i) {
      add_item(best.items[i].index, best.items[i].score,
               best.labels.empty() ? "" : best.labels[i].c_str());
    }
  }

  void describe(const Detections& found) {
    kind = EDGERT_DETECTIONS;
    for (const Detection& each : found.items) {
      edgert_item& item = add_item(each.index, each.score, each.label.c_str());
      item.box = {each.box.x1, each.box.y1, each.box.x2, each.box.y2};
      item.angle = each.angle.value_or(0);
      item.track = each.track.value_or(kUnconfirmed);
      if (each.then)
        item.then = inner_.emplace_back(std::make_unique<OwnedAnswer>(each.then)).get();
      item.keypoint_count = each.keypoints.size();
      for (const Keypoint& point : each.keypoints)
        points_.push_back({point.x, point.y, point.score});
    }
    const edgert_keypoint* next = points_.data();
    for (edgert_item& item : items_) {
      item.keypoints = next;
      next += item.keypoint_count;
    }
  }

  void describe(const Mask& mask) {
    kind = EDGERT_MASK;
    add_tensor("classes", mask.classes);
  }

  void describe(const NamedTensors& outputs) {
    kind = EDGERT_TENSORS;
    for (const NamedTensor& each : outputs) add_tensor(each.name.c_str(), each.tensor);
  }

  const std::shared_ptr<const Answer> answer_;
  std::vector<edgert_item> items_;
  std::vector<edgert_keypoint> points_;
  std::vector<edgert_tensor> tensors_;
  std::vector<std::unique_ptr<OwnedAnswer>> inner_;
};

const Pipeline& pipeline_in(const edgert_pipeline* handle) {
  return required(handle, "the pipeline")->pipeline;
}

}  // namespace

extern "C" {

EDGERT_API const edgert_error* edgert_pipeline_open(int32_t c_version, const char* model,
                                                    const char* const* settings,
                                                    edgert_pipeline** pipeline) {
  return produce(pipeline, [&] {
    check_version(c_version);
    return new edgert_pipeline{
        open_pipeline(required(model, "the model's path"), read_settings(settings))};
  });
}

EDGERT_API const edgert_error* edgert_pipeline_run(edgert_pipeline* pipeline,
                                                   const edgert_frame* frame,
                                                   const edgert_answer** answer) {
  return produce(answer, [&] {
    return new OwnedAnswer(
        std::make_shared<const Answer>(pipeline_in(pipeline)(read_frame(frame))));
  });
}

EDGERT_API const edgert_error* edgert_pipeline_reset(edgert_pipeline* pipeline) {
  return guarded([&] { pipeline_in(pipeline).reset(); });
}

EDGERT_API void edgert_pipeline_close(edgert_pipeline* pipeline) { delete pipeline; }

EDGERT_API const edgert_error* edgert_answer_mask(const edgert_answer* answer, size_t item,
                                                  uint8_t* pixels, size_t size) {
  return guarded([&] {
    const InstanceMask& mask =
        static_cast<const OwnedAnswer*>(required(answer, "the answer"))->mask_of(item);
    const auto [width, height] = mask.frame_size();
    if (size != static_cast<std::size_t>(width) * height)
      throw InvalidInput(concat("size is ", size, ", but the mask is ", width, "x", height));
    std::fill_n(required(pixels, "pixels"), size, 0);
    mask.paste_into(pixels);
  });
}

EDGERT_API void edgert_answer_free(const edgert_answer* answer) {
  delete static_cast<const OwnedAnswer*>(answer);
}

}  // extern "C"
}  // namespace edgert::c
