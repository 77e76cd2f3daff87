#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "edgert/answer.h"
#include "edgert/api.h"
#include "edgert/head.h"
#include "edgert/model.h"
#include "edgert/tracker.h"

namespace edgert {

class Pipeline;

// A second model, for the region of each detection.
struct SecondStage {
  // A file runs with what it carries, on the first model's device if that takes its kind of file.
  std::variant<std::filesystem::path, std::shared_ptr<const Pipeline>> pipeline;
  double scale = 1;     // Grows each box about its centre.
  bool square = false;  // First extends its shorter side.
};

struct PipelineOptions {
  // A head's line, or single words of one, such as "min_score=0.5". They override the stored head,
  // which overrides the maker's metadata. What none of them says comes from the outputs' shapes.
  std::string head;
  std::optional<std::vector<std::string>> labels;  // Override the model's own. Empty: none.
  std::optional<TrackerOptions> track;             // Fills Detection::track.
  std::optional<SecondStage> then;                 // Fills Detection::then.
};

// A model with its head: frames in, and answers out, in the frame's upright pixels. Safe to call
// from several threads; copies share everything. As a Task, its value is an Answer.
//
// Each stream has a tracker of its own, and direct calls share one more. To a tracker, a frame
// without a timestamp comes 1/30 s after the one before.
class EDGERT_API Pipeline : public Task {
 public:
  // Throws what Model and Head do, and InvalidInput for `track` or `then` without boxes.
  explicit Pipeline(const std::filesystem::path& path, const PipelineOptions& options = {});
  explicit Pipeline(const Model& model, const PipelineOptions& options = {});

  const Model& model() const;
  const Head& head() const;
  const PipelineOptions& options() const;  // As given, but a second stage's file has been opened.

  // Throws what Model does, and ModelError if the outputs disprove the head.
  Answer operator()(const Frame& frame, const std::optional<Region>& region = {}) const;
  // An answer for each, from batches where the model allows. Regions cannot be tracked.
  std::vector<Answer> run_regions(const Frame& frame, const std::vector<Region>& regions) const;
  std::vector<Answer> run_frames(const std::vector<Frame>& frames) const;

  // Ends the tracks of direct calls, as for a cut to another scene.
  void reset() const;

  std::any process(const Frame& frame, TaskContext& context) override;
  Remainder prepare(const Frame& frame, TaskContext& context) override;
  int overlap() const override;
  int max_batch() const override;
  std::vector<std::any> process_batch(const std::vector<Frame>& frames,
                                      const std::vector<TaskContext*>& contexts) override;
  OrderedStep ordered_step() const override;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace edgert
