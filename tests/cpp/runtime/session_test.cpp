#include <gtest/gtest.h>

#include <algorithm>
#include <future>

#include "edgert/dms/monitor.h"
#include "edgert/isa.h"
#include "guarded.h"

namespace edgert::testing {
namespace {

std::filesystem::path model_path(const char* name) {
  return std::filesystem::path(EDGERT_TEST_MODELS) / name;
}

Tensor filled(const Shape& shape, float value) {
  Tensor tensor(DType::kFloat32, shape);
  std::fill_n(tensor.floats(), tensor.size(), value);
  return tensor;
}

TEST(Session, DescribesItsModel) {
  const Session session(model_path("sum_and_product.onnx"));
  ASSERT_EQ(session.inputs().size(), 2U);
  EXPECT_EQ(session.inputs()[1].name, "b");
  EXPECT_EQ(session.inputs()[1].describe(), "float32 (n, 2)");
  EXPECT_EQ(Session(model_path("identity.onnx")).metadata().at("edgert.format"), "1");
}

TEST(Session, ResultsFromSeveralThreadsOutliveIt) {
  std::vector<NamedTensors> kept;
  {
    const Session session(model_path("sum_and_product.onnx"));
    std::vector<std::future<NamedTensors>> runs(15);
    for (int i = 0; i < 15; ++i) {
      runs[i] = std::async(std::launch::async, [&session, i] {
        return session.run(
            {{"b", filled({i + 1, 2}, 3)}, {"a", filled({i + 1, 2}, static_cast<float>(i))}});
      });
    }
    for (auto& run : runs) kept.push_back(run.get());
  }
  for (int i = 0; i < 15; ++i) {
    const Tensor& product = find_tensor(kept[i], "product");
    EXPECT_EQ(product.shape(), (Shape{i + 1, 2}));
    EXPECT_EQ(product.floats()[2 * i + 1], 3 * i);
  }
}

TEST(Session, ARequestOutlivesItAndSurvivesAFailedRun) {
  Request request = Session(model_path("sum_and_product.onnx")).request();
  request.input("a", {2, 2}).floats()[3] = 4;
  EXPECT_THROW(request.start({{"b", filled({3, 2}, 1)}}), Error);
  request.start({{"b", filled({2, 2}, 1)}});
  EXPECT_EQ(find_tensor(request.wait(), "sum").floats()[3], 5);
}

TEST(Session, ErrorsHaveTheirOwnTypes) {
  SessionOptions on_cuda;
  on_cuda.device = "cuda";
  EXPECT_THROW(Session{model_path("absent.onnx")}, FileNotFound);
  EXPECT_THROW(Session{__FILE__}, ModelError);
  EXPECT_THROW(Session(model_path("identity.onnx"), on_cuda), DeviceUnavailable);
  EXPECT_THROW(Session(model_path("identity.onnx")).run({}), InvalidInput);
  dms::MonitorOptions without_models;
  without_models.models = EDGERT_TEST_MODELS;
  EXPECT_THROW(dms::Monitor{without_models}, FileNotFound);
}

TEST(Session, ChoosesItsEngine) {
  const Session supported(model_path("separable.onnx"));
  EXPECT_EQ(supported.engine(), active_isa() == Isa::kNeon ? "onnxruntime" : "edgert");
  const Session unsupported(model_path("ends_in_erf.onnx"));
  EXPECT_EQ(unsupported.engine(), "onnxruntime");
  EXPECT_FALSE(unsupported.engine_reason().empty());
  SessionOptions options;
  options.engine = Engine::kEdgert;
  EXPECT_THROW(Session(model_path("ends_in_erf.onnx"), options), ModelError);
  options.engine = Engine::kOnnxRuntime;
  EXPECT_EQ(Session(model_path("separable.onnx"), options).engine(), "onnxruntime");
}

TEST(Model, RunsEachRegionThroughItsStoredRecipe) {
  std::mt19937 random(1);
  const Frame frame = noise_frame(random, PixelFormat::kYuyv, 60, 40);
  const Model model(model_path("identity.onnx"));
  const std::vector<Region> regions{{20, 20, 30, 20}, {40, 10, 25, 25, 30}};
  const Tensor both = model.run_regions(frame, regions)[0].tensor;
  ASSERT_EQ(both.shape(), (Shape{2, 3, 8, 12}));
  const Tensor second = Preprocess(Recipe::parse("width=12 height=8"))(frame, regions[1]);
  EXPECT_TRUE(
      std::equal(second.floats(), second.floats() + second.size(), both.floats() + second.size()));
}

TEST(Model, StreamsAReusedBufferAndMayGoBeforeItsStream) {
  StreamOptions lossless;
  lossless.policy = Policy::kAll;
  Stream stream(std::make_shared<Model>(model_path("identity.onnx")), lossless);
  std::array<std::uint8_t, 16> buffer{};
  for (int i = 0; i < 30; ++i) {
    buffer.fill(i);
    stream.submit(Frame::from_buffer(buffer.data(), buffer.size(), PixelFormat::kGray, 4, 4));
  }
  for (int i = 0; i < 20; ++i) {
    EXPECT_NEAR(stream.next().value().outputs<NamedTensors>()[0].tensor.floats()[0], i, 1e-3);
  }
}

}  // namespace
}  // namespace edgert::testing
