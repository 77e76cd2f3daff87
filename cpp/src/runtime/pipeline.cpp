#include "edgert/pipeline.h"

#include <exception>
#include <mutex>
#include <utility>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/process.h"
#include "runtime/camera_tracks.h"
#include "runtime/model_head.h"
#include "runtime/second_stage.h"

namespace edgert {

class __attribute__((visibility("hidden"))) Pipeline::Impl {
 public:
  Impl(Model opened, PipelineOptions given)
      : model(std::move(opened)), options(std::move(given)), head(settle_head(model, options)) {
    if ((options.track || options.then) && head.kind() != HeadKind::kBoxes) {
      throw InvalidInput(concat(options.track ? "track" : "then", " needs boxes, but the head is ",
                                name_of(head.kind()),
                                "; if the model is a detector, give it the head 'boxes'"));
    }
    if (options.track) tracks_.emplace(*options.track);
    if (options.then) options.then = open_second_stage(*options.then, model.session());
  }

  // All but the tracks, for a direct call.
  Answer answer(const NamedTensors& outputs, const Frame& frame,
                const std::optional<Region>& region) const {
    Answer found = head(outputs, model.preprocess().transform(frame, region));
    if (options.then) run_second_stage(*options.then, frame, std::get<Detections>(found));
    return found;
  }

  // For a stream. `outputs` is the model's value as a task, which has set the context's transform.
  Answer read(const std::any& outputs, TaskContext& context) const {
    return context.timed("head", [&] {
      return head(std::any_cast<const NamedTensors&>(outputs), context.transform.value());
    });
  }

  // The same, and the second stage.
  Answer read(const std::any& outputs, const Frame& frame, TaskContext& context) const {
    Answer found = read(outputs, context);
    if (!options.then) return found;
    return context.timed("then", [&] {
      run_second_stage(*options.then, frame, std::get<Detections>(found));
      return std::move(found);
    });
  }

  void follow(Answer& found, const Frame& frame) {
    if (!tracks_) return;
    const std::lock_guard lock(mutex_);
    tracks_->follow_next(std::get<Detections>(found), frame.timestamp());
  }

  void reset() {
    if (!tracks_) return;
    const std::lock_guard lock(mutex_);
    tracks_->reset();
  }

  Model model;
  PipelineOptions options;
  const Head head;

 private:
  GuardedMutex mutex_;
  std::optional<CameraTracks> tracks_;  // Of direct calls.
};

Pipeline::Pipeline(const std::filesystem::path& path, const PipelineOptions& options)
    : Pipeline(Model(path), options) {}

Pipeline::Pipeline(const Model& model, const PipelineOptions& options)
    : impl_(std::make_shared<Impl>(model, options)) {}

const Model& Pipeline::model() const { return impl_->model; }
const Head& Pipeline::head() const { return impl_->head; }
const PipelineOptions& Pipeline::options() const { return impl_->options; }
void Pipeline::reset() const { impl_->reset(); }

Answer Pipeline::operator()(const Frame& frame, const std::optional<Region>& region) const {
  Answer found = impl_->answer(model()(frame, region), frame, region);
  impl_->follow(found, frame);
  return found;
}

std::vector<Answer> Pipeline::run_regions(const Frame& frame,
                                          const std::vector<Region>& regions) const {
  if (options().track)
    throw InvalidInput("several regions of one frame cannot be tracked; leave out track");
  std::vector<Answer> answers;
  for (const NamedTensors& outputs : model().run_each(frame, regions))
    answers.push_back(impl_->answer(outputs, frame, regions[answers.size()]));
  return answers;
}

std::vector<Answer> Pipeline::run_frames(const std::vector<Frame>& frames) const {
  std::vector<Answer> answers;
  for (const NamedTensors& outputs : model().run_each(frames))
    answers.push_back(impl_->answer(outputs, frames[answers.size()], std::nullopt));
  // Only now, so that a call that fails leaves the tracks as they were.
  for (std::size_t i = 0; i < frames.size(); ++i) impl_->follow(answers[i], frames[i]);
  return answers;
}

int Pipeline::overlap() const { return model().overlap(); }
int Pipeline::max_batch() const { return model().max_batch(); }

std::any Pipeline::process(const Frame& frame, TaskContext& context) {
  return impl_->read(impl_->model.process(frame, context), frame, context);
}

Task::Remainder Pipeline::prepare(const Frame& frame, TaskContext& context) {
  if (options().then) return nullptr;  // That reads the pixels again.
  return [impl = impl_, infer = impl_->model.prepare(frame, context)](TaskContext& later) {
    return std::any(impl->read(infer(later), later));
  };
}

std::vector<std::any> Pipeline::process_batch(const std::vector<Frame>& frames,
                                              const std::vector<TaskContext*>& contexts) {
  std::vector<std::any> values = impl_->model.process_batch(frames, contexts);
  for (std::size_t i = 0; i < frames.size(); ++i) {
    try {
      values[i] = impl_->read(values[i], frames[i], *contexts[i]);
    } catch (...) {  // One camera's NaN must not fail another's frame.
      values[i] = std::current_exception();
    }
  }
  return values;
}

Task::OrderedStep Pipeline::ordered_step() const {
  if (!options().track) return nullptr;
  return [tracks = CameraTracks(options().track.value())](std::any& value, const FramePlace& place,
                                                          TaskContext& context) mutable {
    const double start = monotonic_seconds();
    tracks.follow(std::get<Detections>(std::any_cast<Answer&>(value)), place);
    context.add_time("track", monotonic_seconds() - start);
  };
}

}  // namespace edgert
