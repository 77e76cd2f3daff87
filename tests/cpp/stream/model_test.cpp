// One real model behind several cameras.
#include "edgert/model.h"

#include <future>

#include "tasks.h"

namespace edgert {
namespace {

TEST(SharedModel, EachCameraGetsItsOwnFramesBack) {
  for (const int batch : {1, 4}) {
    const auto model = std::make_shared<Model>(EDGERT_TEST_MODELS "/any_batch.onnx");
    StreamOptions options;
    options.policy = Policy::kAll;
    options.workers = std::make_shared<Workers>(2, batch);
    const auto camera = [&](int number) {
      constexpr int kFrames = 40;
      const int side = 5 + number;  // Each size needs a plan of its own.
      Stream stream(model, options);
      std::vector<std::uint8_t> pixels;
      for (int i = 0; i < kFrames; ++i) {
        pixels.assign(side * side, number * kFrames + i);
        const Frame frame =
            Frame::from_buffer(pixels.data(), pixels.size(), PixelFormat::kGray, side, side);
        stream.submit(i % 2 == 0 ? frame : frame.copy());
      }
      for (int i = 0; i < kFrames; ++i) {
        const Result result = stream.next().value();
        const Tensor& output = result.outputs<NamedTensors>()[0].tensor;
        EXPECT_EQ(output.shape(), (Shape{1, 3, 8, 12}));
        EXPECT_NEAR(output.floats()[0], number * kFrames + i, 0.01);
        EXPECT_EQ(result.transform->frame_size().width, side);
      }
    };
    std::vector<std::future<void>> cameras(5);
    for (int i = 0; i < 5; ++i) cameras[i] = std::async(std::launch::async, camera, i);
    for (std::future<void>& each : cameras) each.get();
  }
}

}  // namespace
}  // namespace edgert
