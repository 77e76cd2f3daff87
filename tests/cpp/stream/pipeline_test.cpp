// A task's ordered step, and the pipeline that tracks in it.
#include "edgert/pipeline.h"

#include <future>
#include <thread>

#include "tasks.h"

namespace edgert {
namespace {

// Its step replaces each value with all those that it has seen. It refuses a 7.
class Remembering : public Function {
 public:
  using Function::Function;
  int overlap() const override { return 3; }

  OrderedStep ordered_step() const override {
    return [seen = std::vector<int>()](std::any& value, const FramePlace& place,
                                       TaskContext& /*context*/) mutable {
      EXPECT_EQ(place.index, std::any_cast<int>(value));
      EXPECT_FALSE(place.timestamp);
      if (place.index == 7) throw Error("refused");
      seen.push_back(std::any_cast<int>(value));
      value = seen;
    };
  }
};

TEST(OrderedStep, SeesEachCamerasFramesInOrderWhenLaterOnesEndFirst) {
  const auto task = std::make_shared<Remembering>([](const Frame& frame) {
    const int number = *frame.planes()[0].data;
    if (number % 3 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (number == 4) throw Error("failed");
    return number;
  });
  StreamOptions options;
  options.policy = Policy::kAll;
  options.workers = std::make_shared<Workers>(4);
  const auto camera = [&] {
    constexpr int kFrames = 30;
    Stream stream(task, options);
    for (int i = 0; i < kFrames; ++i) stream.submit(owned_frame(i));
    std::vector<int> expected;
    for (int i = 0; i < kFrames; ++i) {
      const Result result = stream.next().value();
      ASSERT_EQ(result.error != nullptr, i == 4 || i == 7);
      if (result.error) continue;
      expected.push_back(i);
      EXPECT_EQ(result.outputs<std::vector<int>>(), expected);
    }
    for (int i = kFrames; i < kFrames + 5; ++i) stream.submit(owned_frame(i));
    stream.close();
    expect_accounted(stream.stats());
    EXPECT_EQ(stream.stats().in_flight, 0);
  };
  std::future<void> other = std::async(std::launch::async, camera);
  camera();
  other.get();
}

TEST(SharedPipeline, StreamsAndDirectCallsEachTrackAndRunTheSecondStage) {
  PipelineOptions options;
  options.head = "boxes format=corners";
  options.track.emplace();
  options.then = SecondStage{EDGERT_TEST_MODELS "/any_batch.onnx"};
  const auto pipeline = std::make_shared<Pipeline>(EDGERT_TEST_MODELS "/two_boxes.onnx", options);
  const auto camera = [&](std::uint8_t level) {
    constexpr int kFrames = 10;
    const std::vector<std::uint8_t> pixels(64 * 64, level);
    const Frame frame =
        Frame::from_buffer(pixels.data(), pixels.size(), PixelFormat::kGray, 64, 64);
    Stream stream(pipeline);
    Answer streamed;
    Answer direct;
    for (int i = 0; i < kFrames; ++i) {
      stream.submit(frame);
      direct = (*pipeline)(frame);
      streamed = stream.next().value().outputs<Answer>();
    }
    for (const Answer& answer : {streamed, direct}) {
      const Detection& last = std::get<Detections>(answer).items.at(1);
      EXPECT_EQ(last.track, 2);
      EXPECT_NEAR(std::get<NamedTensors>(*last.then)[0].tensor.floats()[0], level, 0.01);
    }
  };
  std::future<void> other = std::async(std::launch::async, camera, 50);
  camera(200);
  other.get();
}

}  // namespace
}  // namespace edgert
