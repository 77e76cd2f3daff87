#include "backends/tail.h"

#include <algorithm>
#include <utility>

#include "backends/frame_writer.h"
#include "backends/registry.h"
#include "base/base64.h"
#include "base/text.h"
#include "edgert/error.h"
#include "manifest/metadata_keys.h"

namespace edgert::backends {
namespace {

class TailRequest final : public DeviceRequest {
 public:
  TailRequest(std::unique_ptr<DeviceRequest> chip, std::unique_ptr<DeviceRequest> cpu,
              const std::vector<std::size_t>& sources)
      : chip_(std::move(chip)), cpu_(std::move(cpu)), sources_(sources) {}

  DeviceRequest& chip() { return *chip_; }

  Tensor allocate_input(std::size_t index, const Shape& shape) override {
    return chip_->allocate_input(index, shape);
  }

  void start(const std::vector<Tensor>& inputs) override { chip_->start(inputs); }

  std::vector<Tensor> wait() override {
    const std::vector<Tensor> given = chip_->wait();
    std::vector<Tensor> inputs;
    inputs.reserve(sources_.size());
    for (const std::size_t source : sources_) inputs.push_back(given[source]);
    cpu_->start(inputs);
    return cpu_->wait();
  }

 private:
  std::unique_ptr<DeviceRequest> chip_;
  std::unique_ptr<DeviceRequest> cpu_;
  const std::vector<std::size_t>& sources_;
};

// A chip's own writer needs the chip's own request.
class TailFrameWriter final : public FrameWriter {
 public:
  TailFrameWriter(std::size_t input, const Preprocess& preprocess,
                  std::shared_ptr<const FrameWriter> chip)
      : FrameWriter(input, preprocess), chip_(std::move(chip)) {}

  std::int64_t batch_for(std::int64_t items) const override { return chip_->batch_for(items); }

  Tensor allocate(DeviceRequest& request, std::int64_t batch) const override {
    return chip_->allocate(dynamic_cast<TailRequest&>(request).chip(), batch);
  }

  void write(const Frame& frame, const std::optional<Region>& region, const Tensor& buffer,
             std::int64_t place) const override {
    chip_->write(frame, region, buffer, place);
  }

 private:
  std::shared_ptr<const FrameWriter> chip_;
};

class TailSession final : public DeviceSession {
 public:
  TailSession(std::unique_ptr<DeviceSession> chip, std::unique_ptr<DeviceSession> cpu)
      : chip_(std::move(chip)), cpu_(std::move(cpu)), info_(chip_->info()) {
    const std::vector<TensorInfo>& given = chip_->info().outputs;
    for (const TensorInfo& needed : cpu_->info().inputs) {
      const auto found = std::find_if(given.begin(), given.end(), [&](const TensorInfo& each) {
        return each.name == needed.name && each.dtype == needed.dtype && each.shape == needed.shape;
      });
      if (found == given.end()) {
        throw ModelError(concat("it reads ", in_quotes(needed.name), " as ", needed.describe(),
                                ", which the chip does not give"));
      }
      sources_.push_back(found - given.begin());
    }
    info_.outputs = cpu_->info().outputs;
    info_.metadata.erase(std::string(metadata_keys::kTail));
  }

  const ModelInfo& info() const override { return info_; }

  std::unique_ptr<DeviceRequest> request() override {
    return std::make_unique<TailRequest>(chip_->request(), cpu_->request(), sources_);
  }

  std::shared_ptr<const FrameWriter> frame_writer(std::size_t input, const Preprocess& preprocess,
                                                  bool on_device) override {
    auto writer = chip_->frame_writer(input, preprocess, on_device);
    if (!writer) return nullptr;
    return std::make_shared<TailFrameWriter>(input, preprocess, std::move(writer));
  }

 private:
  std::unique_ptr<DeviceSession> chip_;
  std::unique_ptr<DeviceSession> cpu_;
  ModelInfo info_;
  std::vector<std::size_t> sources_;  // For each input of the tail, the chip's output.
};

std::unique_ptr<DeviceSession> open_tail(std::string_view stored, const SessionOptions& given) {
  const std::optional<std::string> bytes = from_base64(stored);
  if (!bytes) throw ModelError("it is not base64, so the sidecar is damaged");
  SessionOptions options;
  options.device = "cpu";
  options.threads = given.threads;
  options.ort_library = given.ort_library;
  for (const auto& backend : registered()) {
    if (auto session = backend->open_bytes(*bytes, options)) return session;
  }
  throw DeviceUnavailable("no backend runs ONNX");
}

}  // namespace

std::unique_ptr<DeviceSession> with_tail(std::unique_ptr<DeviceSession> chip,
                                         const std::filesystem::path& path,
                                         const SessionOptions& options) {
  const auto& metadata = chip->info().metadata;
  const auto stored = metadata.find(std::string(metadata_keys::kTail));
  if (stored == metadata.end()) return chip;
  const std::string subject = concat(path.string(), " has a tail that runs on the CPU");
  if (options.strict) throw DeviceUnavailable(concat(subject, ", which strict mode refuses"));
  try {
    auto cpu = open_tail(stored->second, options);
    return std::make_unique<TailSession>(std::move(chip), std::move(cpu));
  } catch (const DeviceUnavailable& error) {
    throw DeviceUnavailable(concat(subject, ", but ", error.what()));
  } catch (const ModelError& error) {
    throw ModelError(concat(subject, ", but ", error.what()));
  }
}

}  // namespace edgert::backends
