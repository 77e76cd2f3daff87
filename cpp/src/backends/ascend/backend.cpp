#include "backends/backend.h"

#include <algorithm>

#include "backends/ascend/loaded_model.h"
#include "backends/ascend/om_header.h"
#include "backends/frame_writer.h"
#include "backends/source_names.h"
#include "base/text.h"

namespace edgert::ascend {
namespace {

using backends::DeviceOrder;
using backends::DeviceRequest;
using backends::FrameWriter;
using backends::ModelInfo;

// Make it within a Context::Scope.
class AscendRequest final : public DeviceRequest {
 public:
  AscendRequest(LoadedModel& model, const DeviceOrder& order)
      : model_(model),
        context_(model.context()),
        ports_(model.description().inputs),
        order_(order),
        lent_(ports_.size()),
        uploaded_(ports_.size()),
        run_(context_, model.description()) {}

  ~AscendRequest() override {
    try {
      if (!run_.finished) end();
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): end() has abandoned the run.
    }
  }

  Tensor allocate_input(std::size_t index, const Shape& shape) override {
    const Context::Scope scope(context_);
    const std::size_t i = order_.inputs[index];
    const DType dtype = ports_[i].info.dtype;
    const std::size_t bytes = Tensor(dtype, shape, this).bytes();  // Which checks the size.
    if (lent_[i].data == nullptr || lent_[i].bytes < bytes)
      lent_[i] = Block::for_cpu(context_, std::max(bytes, ports_[i].bytes));
    return {dtype, shape, lent_[i].data, lent_[i].owner};
  }

  void start(const std::vector<Tensor>& given) override {
    std::vector<Tensor> inputs(given.size());
    for (std::size_t i = 0; i < given.size(); ++i) inputs[order_.inputs[i]] = given[i];
    const Gear* gear = model_.description().gear_for(inputs);
    const Context::Scope scope(context_);
    model_.check_not_lost();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Block& block = on_device(i, inputs[i]);
      const bool exact = model_.description().kind == ShapeKind::kRange && inputs[i].bytes() != 0;
      run_.input_set.bind(ports_[i].index, block.data, exact ? inputs[i].bytes() : block.bytes);
    }
    model_.begin(run_, inputs, gear);
  }

  std::vector<Tensor> wait() override {
    end();
    if (run_.error) std::rethrow_exception(run_.error);
    const Context::Scope scope(context_);
    std::vector<Tensor> outputs;
    outputs.reserve(order_.outputs.size());
    for (const std::size_t i : order_.outputs) outputs.push_back(download(i));
    return outputs;
  }

 private:
  // The request's own buffer keeps its contents, so a tensor that stands in for it goes elsewhere.
  const Block& on_device(std::size_t i, const Tensor& input) {
    if (context_.shares_memory() && input.data() != nullptr && input.data() == lent_[i].data)
      return lent_[i];
    Block& block = uploaded_[i];
    if (block.data == nullptr || block.bytes < input.bytes())
      block = Block::on_device(context_, std::max(input.bytes(), ports_[i].bytes));
    block.upload(context_, input.data(), input.bytes());
    return block;
  }

  void end() {
    try {
      const Context::Scope scope(context_);
      model_.end(run_);
    } catch (const DeviceError&) {
      model_.abandon(run_);
      throw;
    }
  }

  Tensor download(std::size_t i) const {
    const TensorInfo& info = model_.description().outputs[i].info;
    const Shape& shape = run_.output_shapes[i];
    if (std::none_of(shape.begin(), shape.end(), [](std::int64_t side) { return side < 0; })) {
      Tensor output(info.dtype, shape);
      if (output.bytes() <= run_.outputs[i].bytes) {
        run_.outputs[i].download(context_, output.data(), output.bytes());
        return output;
      }
    }
    throw ModelError(concat("ACL says that output ", in_quotes(info.name), " is ", to_string(shape),
                            ", but it has ", run_.outputs[i].bytes, " bytes"));
  }

  LoadedModel& model_;
  Context& context_;
  const std::vector<Port>& ports_;
  const DeviceOrder& order_;
  std::vector<Block> lent_;      // What allocate_input() has handed out.
  std::vector<Block> uploaded_;  // Device memory for inputs that need a copy.
  Run run_;
};

class AscendFrameWriter final : public FrameWriter {
 public:
  AscendFrameWriter(std::size_t input, const Preprocess& preprocess, const Context& context,
                    Shape batches)
      : FrameWriter(input, preprocess), context_(context), batches_(std::move(batches)) {
    std::sort(batches_.begin(), batches_.end());
  }

  // Up to the next gear. The model trims the outputs.
  std::int64_t batch_for(std::int64_t items) const override {
    if (batches_.empty()) return items;
    return *std::lower_bound(batches_.begin(), batches_.end() - 1, items);
  }

  void write(const Frame& frame, const std::optional<Region>& region, const Tensor& buffer,
             std::int64_t place) const override {
    const Context::Scope scope(context_);  // So that a shutdown cannot free the buffer meanwhile.
    FrameWriter::write(frame, region, buffer, place);
  }

 private:
  const Context& context_;
  Shape batches_;
};

class AscendSession final : public backends::DeviceSession {
 public:
  AscendSession(const Runtime& acl, std::uint32_t device, const std::filesystem::path& path,
                const SessionOptions& options, const std::vector<StoredModel>& sidecar)
      : model_(Context::open(acl, device), path, options) {
    info_.device = concat("ascend:", device);
    for (const Port& port : model_.description().inputs) info_.inputs.push_back(port.info);
    for (const Port& port : model_.description().outputs) info_.outputs.push_back(port.info);
    info_.overlap = 2;
    order_ = restore_source_names(sidecar, {}, backends::Compiler::kKeepsTensors, info_);
  }

  const ModelInfo& info() const override { return info_; }

  std::unique_ptr<DeviceRequest> request() override {
    const Context::Scope scope(model_.context());
    return std::make_unique<AscendRequest>(model_, order_);
  }

  std::shared_ptr<const FrameWriter> frame_writer(std::size_t input, const Preprocess& preprocess,
                                                  bool /*on_device*/) override {
    const std::size_t i = order_.inputs[input];
    const Description& model = model_.description();
    Shape batches;
    for (const Gear& gear : model.gears) {
      if (gear.inputs[i] == preprocess.shape(gear.inputs[i][0]))
        batches.push_back(gear.inputs[i][0]);
    }
    const Port& port = model.inputs[i];
    if (!port.most.empty()) {  // Each batch in its range is as good as a gear.
      constexpr std::int64_t kLargestBatch = 1024;
      const std::int64_t most = port.most[0] < 0 ? kLargestBatch : port.most[0];
      for (std::int64_t batch = std::max<std::int64_t>(port.least[0], 1);
           batch <= std::min(most, kLargestBatch); ++batch)
        batches.push_back(batch);
    }
    return std::make_shared<AscendFrameWriter>(input, preprocess, model_.context(), batches);
  }

 private:
  LoadedModel model_;
  ModelInfo info_;
  DeviceOrder order_;
};

BackendInfo ascend_info() {
  BackendInfo info;
  info.name = "ascend";
  info.title = "Ascend";
  info.hardware = "Ascend NPUs";
  info.suffix = ".om";
  info.compiled = true;
  info.example_target = "ascend310p3";
  info.runs_whole_graph = true;
  info.options = {{"acl_library", OptionKind::kLibrary, "The AscendCL library to load."}};
  return info;
}

class AscendBackend final : public backends::Backend {
 public:
  AscendBackend() : Backend(ascend_info()) {}

  bool has_signature(std::string_view start) const override {
    return starts_with(start, kOmSignature);
  }

  std::optional<std::string> damage(const std::filesystem::path& path) const override {
    return OmHeader::read(path).damage();
  }

  std::vector<DeviceInfo> probe(const SessionOptions& options) const override {
    try {
      const Runtime& acl = Runtime::start(options.acl_library);
      std::vector<DeviceInfo> found(acl.device_count(), {"", /*available=*/true, acl.describe()});
      for (std::size_t i = 0; i < found.size(); ++i) found[i].name = concat("ascend:", i);
      return found;
    } catch (const Error& error) {
      return {{"ascend", /*available=*/false, error.what()}};
    }
  }

  std::unique_ptr<backends::DeviceSession> open(const std::filesystem::path& path,
                                                const SessionOptions& options) const override {
    const std::uint32_t device = backends::device_number(options.device).value_or(0);
    const Runtime& acl = Runtime::start(options.acl_library);
    return std::make_unique<AscendSession>(acl, device, path, options, read_sidecar(path));
  }

  void shutdown() const noexcept override {
    Context::close_all();
    Runtime::finalise_all();
  }
};

}  // namespace
}  // namespace edgert::ascend

namespace edgert::backends {

std::unique_ptr<Backend> make_ascend_backend() { return std::make_unique<ascend::AscendBackend>(); }

}  // namespace edgert::backends
