#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "edgert/api.h"
#include "edgert/graph_outputs.h"
#include "edgert/manifest.h"
#include "edgert/preprocess.h"
#include "edgert/session.h"
#include "edgert/task.h"

namespace edgert {

struct ModelOptions {
  std::optional<Recipe> recipe;  // Overrides the one in the model.
  std::string input;             // The input that frames go to. Needed if there are several.
  PreprocessOptions preprocess;
  // Leaves normalisation and the NPU's layout to a Kneron dongle. Refused where that would differ
  // from the recipe, and on other devices.
  bool on_device = false;
  // Runs the self-test that the model carries, if any, and throws ModelError if it fails.
  bool self_test = true;
};

// A recipe and a session: frames in, outputs out. The frame is written straight into the session's
// input. Safe to call from several threads; copies share the session. As a Task, its value is
// NamedTensors.
class EDGERT_API Model : public Task {
 public:
  explicit Model(const std::filesystem::path& path, const ModelOptions& options = {},
                 const SessionOptions& session_options = {});
  explicit Model(const Session& session, const ModelOptions& options = {});

  const Session& session() const;
  const Preprocess& preprocess() const;  // With nothing left unset.
  const TensorInfo& input() const;
  bool on_device() const;
  bool checks_itself() const;                 // As ModelOptions::self_test.
  const GraphOutputs& graph_outputs() const;  // Empty for a compiled model.

  // `inputs` holds the model's other inputs, if it has any.
  NamedTensors operator()(const Frame& frame, const std::optional<Region>& region = {},
                          const NamedTensors& inputs = {}) const;

  // Outputs have one item for each region or frame along their first axis. The model runs as often
  // as that takes. Items share a run only once a trial, on first need, has shown that two frames
  // together give what each gives alone, and only if no output's size can vary with the picture.
  NamedTensors run_regions(const Frame& frame, const std::vector<Region>& regions,
                           const NamedTensors& inputs = {}) const;
  NamedTensors run_frames(const std::vector<Frame>& frames, const NamedTensors& inputs = {}) const;
  // The same, but with the outputs of each item apart, so that their sizes may differ.
  std::vector<NamedTensors> run_each(const Frame& frame, const std::vector<Region>& regions) const;
  std::vector<NamedTensors> run_each(const std::vector<Frame>& frames) const;

  std::any process(const Frame& frame, TaskContext& context) override;
  Remainder prepare(const Frame& frame, TaskContext& context) override;
  int overlap() const override;
  int max_batch() const override;
  std::vector<std::any> process_batch(const std::vector<Frame>& frames,
                                      const std::vector<TaskContext*>& contexts) override;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace edgert
