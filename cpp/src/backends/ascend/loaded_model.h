#pragma once

#include <atomic>
#include <exception>
#include <mutex>

#include "backends/ascend/buffers.h"
#include "backends/ascend/description.h"
#include "edgert/session_options.h"

namespace edgert::ascend {

// The device's side of one request. Make it within a Context::Scope.
struct Run {
  Run(Context& context, const Description& model);

  Block gear_block;
  std::vector<Block> outputs;
  Dataset input_set;
  Dataset output_set;

  // These belong to the model from begin() until `finished` is set.
  std::vector<Shape> output_shapes;
  std::exception_ptr error;
  std::atomic<bool> finished = true;
};

// A model on a device. ACL runs one inference at a time on it, so runs take turns here, while
// their copies to and from the device go on beside each other.
class LoadedModel {
 public:
  LoadedModel(std::shared_ptr<Context> context, const std::filesystem::path& path,
              const SessionOptions& options);

  Context& context() const { return *context_; }
  const Description& description() const { return description_; }

  // Both within a Context::Scope. The run's inputs are bound and hold `inputs`. It must stay alive
  // until end() has returned; its failure is then in Run::error.
  void begin(Run& run, const std::vector<Tensor>& inputs, const Gear* gear);
  void end(Run& run);
  // In place of end(), if no scope can be entered.
  void abandon(const Run& run);
  // Throws DeviceError if the device may still be reading the buffers of a run that has ended.
  void check_not_lost() const;

 private:
  void load(const std::filesystem::path& path);
  void learn_gear_outputs();
  void set_gear(const Run& run, const Gear& gear) const;
  void describe_inputs(const Run& run, const std::vector<Tensor>& inputs) const;
  void execute_unbounded(Run& run);
  void read_output_shapes(Run& run) const;
  void finish_queued();
  void lose(const std::string& why);

  const std::shared_ptr<Context> context_;
  const Runtime& acl_;
  const bool blocking_;
  const double timeout_;
  void* stream_ = nullptr;
  std::uint32_t id_ = 0;
  void* descriptor_ = nullptr;
  Owner stream_owner_, descriptor_owner_, model_owner_, queue_owner_;
  Description description_;
  bool unbounded_ = false;  // An output has no largest size.

  std::mutex mutex_;
  Run* queued_ = nullptr;
  std::optional<bool> acl_allocates_;  // Unbounded outputs. Unset until a run has shown it.
  std::string why_lost_;               // Written once, before `lost_` is set.
  std::atomic<bool> lost_ = false;
};

}  // namespace edgert::ascend
