#include "backends/backend.h"

#include <cstring>

#include "backends/frame_writer.h"
#include "backends/kneron/device_preprocessing.h"
#include "backends/kneron/loaded_model.h"
#include "backends/kneron/ports.h"
#include "base/text.h"
#include "preprocess/runner.h"

namespace edgert::kneron {
namespace {

using backends::DeviceRequest;
using backends::FrameWriter;
using preprocess::NpuLayout;

// Users give it floats. Bytes come only from a KneronFrameWriter, and are sent as they are.
class KneronRequest final : public DeviceRequest {
 public:
  explicit KneronRequest(const LoadedModel& model)
      : model_(model), packed_(model.info().inputs.size()) {
    ticket_.raw.resize(model.described().raw_bytes);
  }

  ~KneronRequest() override { model_.dongle().wait(ticket_); }

  // From now on the only input is a picture for the dongle to preprocess.
  void send_pictures(const ImageInput& settings) {
    picture_ = std::make_unique<Inference<ImageInput>>();
    *picture_ = {0, model_.described().id, 1, {settings}};
  }

  Tensor allocate_input(std::size_t /*index*/, const Shape& shape) override {
    return {DType::kFloat32, shape};
  }

  void start(const std::vector<Tensor>& inputs) override {
    if (picture_) {
      picture_->inputs[0].pixels = inputs[0].data();
      return model_.dongle().send(*picture_, ticket_);
    }
    Inference<DataInput> data{
        0, model_.described().id, static_cast<std::uint32_t>(inputs.size()), {}};
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Tensor& bytes = inputs[i].dtype() == DType::kFloat32 ? pack(i, inputs[i]) : inputs[i];
      data.inputs[model_.device_index(i)] = {static_cast<std::uint32_t>(bytes.bytes()),
                                             bytes.data()};
    }
    model_.dongle().send(data, ticket_);
  }

  std::vector<Tensor> wait() override {
    model_.dongle().wait(ticket_);
    if (ticket_.error) std::rethrow_exception(ticket_.error);
    return model_.outputs(ticket_.raw.data());
  }

 private:
  const Tensor& pack(std::size_t input, const Tensor& values) {
    const InputLayout& layout = model_.layout(input);
    const TensorInfo& info = model_.info().inputs[input];
    if (values.shape() != info.shape) {  // Session lets anything through for a scalar.
      throw InvalidInput(concat("input ", in_quotes(info.name), " is ", to_string(values.shape()),
                                ", but the model needs ", info.describe()));
    }
    Tensor& buffer = packed_[input];
    if (buffer.data() == nullptr) {
      buffer = Tensor(DType::kUint8, {layout.bytes()});
      std::memset(buffer.data(), 0, buffer.bytes());
    }
    layout.pack(values.floats(), buffer.data());
    return buffer;
  }

  const LoadedModel& model_;
  std::vector<Tensor> packed_;
  std::unique_ptr<Inference<ImageInput>> picture_;
  Ticket ticket_;
};

// Writes a frame as the bytes that go over USB, with no float image in between.
class KneronFrameWriter final : public FrameWriter {
 public:
  KneronFrameWriter(std::size_t input, const Preprocess& preprocess, const NpuLayout& layout,
                    std::int64_t bytes, const std::optional<ImageInput>& picture = {})
      : FrameWriter(input, preprocess),
        runner_(picture ? without_normalisation(preprocess.recipe()) : preprocess.recipe(),
                preprocess.options(), layout),
        bytes_(bytes),
        picture_(picture) {}

  Tensor allocate(DeviceRequest& request, std::int64_t /*batch*/) const override {
    if (picture_) dynamic_cast<KneronRequest&>(request).send_pictures(*picture_);
    return {DType::kUint8, {bytes_}};
  }

  void write(const Frame& frame, const std::optional<Region>& region, const Tensor& buffer,
             std::int64_t /*place*/) const override {
    if (region) region->validate();
    runner_.run(frame, region, buffer.data());
  }

 private:
  static Recipe without_normalisation(Recipe recipe) {
    recipe.scale = 1;
    recipe.mean = {0};
    recipe.std = {1};
    return recipe;
  }

  mutable preprocess::Runner runner_;
  std::int64_t bytes_;
  std::optional<ImageInput> picture_;
};

class KneronSession final : public backends::DeviceSession {
 public:
  explicit KneronSession(LoadedModel model) : model_(std::move(model)) {}

  const backends::ModelInfo& info() const override { return model_.info(); }

  std::unique_ptr<DeviceRequest> request() override {
    return std::make_unique<KneronRequest>(model_);
  }

  std::shared_ptr<const FrameWriter> frame_writer(std::size_t input, const Preprocess& preprocess,
                                                  bool on_device) override {
    if (on_device) return picture_writer(preprocess);
    const InputLayout& layout = model_.layout(input);
    const std::optional<NpuLayout> direct = layout.for_pictures(preprocess);
    if (!direct) return nullptr;
    return std::make_shared<KneronFrameWriter>(input, preprocess, *direct, layout.bytes());
  }

 private:
  std::shared_ptr<const FrameWriter> picture_writer(const Preprocess& preprocess) const {
    if (info().inputs.size() != 1) throw InvalidInput("on_device needs a model with one input");
    const ImageInput picture =
        image_settings(preprocess.recipe(), model_.node(0), *model_.dongle().device.chip);
    const std::int64_t pixel = picture.format == kRaw8 ? 1 : 4;
    const NpuLayout packed{preprocess::Word::kUint8, 1, pixel * picture.width, pixel};
    const std::int64_t bytes = packed.row_stride * picture.height;
    model_.check_fits(bytes);
    return std::make_shared<KneronFrameWriter>(0, preprocess, packed, bytes, picture);
  }

  const LoadedModel model_;
};

BackendInfo kneron_info() {
  BackendInfo info;
  info.name = "kneron";
  info.title = "Kneron";
  info.hardware = "Kneron dongles";
  info.suffix = ".nef";
  info.compiled = true;
  info.example_target = "kl630";
  info.holds_several_models = true;
  info.takes_frames = true;
  info.runs_whole_graph = true;
  info.options = {{"kplus_library", OptionKind::kLibrary, "The Kneron PLUS library to load."},
                  {"model_id", OptionKind::kNumber, "One of several models in a .nef."},
                  {"firmware", OptionKind::kFolder, "The folder of Kneron's firmware."}};
  return info;
}

class KneronBackend final : public backends::Backend {
 public:
  KneronBackend() : Backend(kneron_info()) {}

  std::optional<std::string> damage(const std::filesystem::path& path) const override {
    return NefFile::damage(path);
  }

  std::vector<DeviceInfo> probe(const SessionOptions& options) const override {
    try {
      return list_dongles(Library::load(options.kplus_library));
    } catch (const Error& error) {
      return {{"kneron", /*available=*/false, error.what()}};
    }
  }

  std::unique_ptr<backends::DeviceSession> open(const std::filesystem::path& path,
                                                const SessionOptions& options) const override {
    const auto port = backends::device_number(options.device);
    const Library& plus = Library::load(options.kplus_library);
    const std::vector<StoredModel> sidecar = read_sidecar(path);
    try {
      auto dongle = claim_dongle(plus, NefFile::read(path), port, options);
      return std::make_unique<KneronSession>(
          LoadedModel(std::move(dongle), options.model_id, sidecar));
    } catch (const ModelError& error) {
      throw ModelError(concat("cannot load ", path.string(), ": ", error.what()));
    }
  }
};

}  // namespace
}  // namespace edgert::kneron

namespace edgert::backends {

std::unique_ptr<Backend> make_kneron_backend() { return std::make_unique<kneron::KneronBackend>(); }

}  // namespace edgert::backends
