// The C interface. Under the sanitizers, these also show that what it returns is whole and freed.
#include "edgert/c.h"

#include <gtest/gtest.h>

#include <cmath>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "edgert/pipeline.h"
#include "edgert/version.h"

namespace edgert {
namespace {

template <typename Thing>
using Freed = std::unique_ptr<Thing, void (*)(Thing*)>;

// "CODE: message", or nothing for success.
std::string outcome(const edgert_error* error) {
  const Freed<const edgert_error> owned(error, edgert_error_free);
  return error != nullptr ? std::to_string(error->code) + ": " + error->message : "";
}

void expect_refused(const edgert_error* error, int code, const std::string& cause) {
  const std::string said = outcome(error);
  EXPECT_EQ(said.rfind(std::to_string(code) + ": ", 0), 0) << said;
  EXPECT_NE(said.find(cause), std::string::npos) << said;
}

Freed<edgert_pipeline> open_in_c(const char* model, std::vector<const char*> settings = {}) {
  settings.push_back(nullptr);
  edgert_pipeline* pipeline = nullptr;
  EXPECT_EQ(outcome(edgert_pipeline_open(EDGERT_C_VERSION, model, settings.data(), &pipeline)), "");
  return {pipeline, edgert_pipeline_close};
}

Freed<const edgert_answer> run_in_c(const Freed<edgert_pipeline>& pipeline,
                                    const edgert_frame& frame) {
  const edgert_answer* answer = nullptr;
  EXPECT_EQ(outcome(edgert_pipeline_run(pipeline.get(), &frame, &answer)), "");
  return {answer, edgert_answer_free};
}

edgert_frame black_square() {
  static const std::vector<std::uint8_t> pixels(128 * 128);
  edgert_frame frame{};
  frame.format = "gray";
  frame.width = frame.height = 128;
  frame.data = pixels.data();
  frame.size = pixels.size();
  return frame;
}

TEST(CInterface, AnAnswerHasItsPointsTracksAndSecondStageAndOutlivesThePipeline) {
  auto pipeline = open_in_c(EDGERT_TEST_MODELS "/two_poses.onnx",
                            {"head=boxes format=corners keypoints=1", "labels=cat\ndog\n",
                             "track=true", "then=" EDGERT_TEST_MODELS "/classifier.onnx"});
  for (int i = 0; i < 4; ++i) run_in_c(pipeline, black_square());
  const auto answer = run_in_c(pipeline, black_square());
  EXPECT_EQ(outcome(edgert_pipeline_reset(pipeline.get())), "");
  EXPECT_NE(run_in_c(pipeline, black_square())->items[1].track, 2);
  pipeline.reset();

  ASSERT_EQ(answer->count, 2);
  const edgert_item& dog = answer->items[1];
  EXPECT_EQ(answer->kind, EDGERT_DETECTIONS);
  EXPECT_STREQ(dog.label, "dog");
  EXPECT_EQ((std::vector{dog.box.x1, dog.box.y1, dog.box.x2, dog.box.y2}),
            (std::vector<double>{60, 60, 120, 100}));
  EXPECT_EQ(dog.track, 2);
  ASSERT_EQ(dog.keypoint_count, 1);
  EXPECT_EQ((std::vector{dog.keypoints->x, dog.keypoints->y, dog.keypoints->score}),
            (std::vector<double>{80, 82, 0.25}));
  EXPECT_EQ(dog.then->kind, EDGERT_CLASSES);
  ASSERT_EQ(dog.then->count, 5);
  EXPECT_FLOAT_EQ(dog.then->items[4].score, 0.1F);
  EXPECT_STREQ(dog.then->items[4].label, "");
}

TEST(CInterface, OneBufferAndSeparatePlanesGiveWhatCppDoes) {
  constexpr int kWidth = 30;
  constexpr int kHeight = 20;
  constexpr int kStride = 40;
  std::vector<std::uint8_t> pixels(kStride * kHeight * 3 / 2);
  std::mt19937 random(1);
  for (std::uint8_t& pixel : pixels) pixel = random();
  FrameOptions options;
  options.matrix = ColorMatrix::kBt709;
  options.range = ColorRange::kFull;
  options.rotation = 90;
  const Frame frame = Frame::from_buffer(pixels.data(), pixels.size(), PixelFormat::kI420, kWidth,
                                         kHeight, {{kStride}, {}}, options);
  const Tensor right = Model(EDGERT_TEST_MODELS "/identity.onnx")(frame)[0].tensor;

  edgert_frame whole{};
  whole.format = "i420";
  whole.width = kWidth;
  whole.height = kHeight;
  whole.matrix = "bt709";
  whole.range = "full";
  whole.rotation = 90;
  edgert_frame apart = whole;
  whole.data = pixels.data();
  whole.size = pixels.size();
  whole.strides[0] = kStride;
  for (int i = 0; i < 3; ++i) {
    apart.planes[i] = frame.planes()[i].data;
    apart.strides[i] = frame.planes()[i].stride;
  }
  const auto pipeline = open_in_c(EDGERT_TEST_MODELS "/identity.onnx", {"head=raw"});
  const auto check = [&](const edgert_frame& given) {
    const auto answer = run_in_c(pipeline, given);
    run_in_c(pipeline, black_square());  // It must not write over the first.
    ASSERT_EQ(answer->tensor_count, 1);
    const edgert_tensor& seen = *answer->tensors;
    EXPECT_STREQ(seen.dtype, "float32");
    EXPECT_EQ(Shape(seen.shape, seen.shape + seen.rank), right.shape());
    ASSERT_EQ(seen.size, right.bytes());
    EXPECT_TRUE(std::equal(right.floats(), right.floats() + right.size(),
                           static_cast<const float*>(seen.data)));
  };
  std::thread other(check, apart);
  check(whole);
  other.join();
}

TEST(CInterface, MasksHaveTheFramesSize) {
  const auto classes =
      run_in_c(open_in_c(EDGERT_TEST_MODELS "/identity.onnx", {"head=mask"}), black_square());
  EXPECT_EQ(classes->kind, EDGERT_MASK);
  EXPECT_EQ(classes->tensors->size, 128 * 128);

  const auto found =
      run_in_c(open_in_c(EDGERT_TEST_MODELS "/one_instance.onnx", {"head=boxes format=corners"}),
               black_square());
  std::vector<std::uint8_t> pixels(128 * 128, 7);
  EXPECT_EQ(outcome(edgert_answer_mask(found.get(), 0, pixels.data(), pixels.size())), "");
  EXPECT_EQ(std::accumulate(pixels.begin(), pixels.end(), 0), 64 * 32);
  expect_refused(edgert_answer_mask(found.get(), 1, pixels.data(), pixels.size()),
                 EDGERT_INVALID_INPUT, "no item 1");
  expect_refused(edgert_answer_mask(found.get(), 0, pixels.data(), 100), EDGERT_INVALID_INPUT,
                 "128x128");
  expect_refused(edgert_answer_mask(classes.get(), 0, pixels.data(), pixels.size()),
                 EDGERT_INVALID_INPUT, "no instance masks");
}

TEST(CInterface, OpeningNamesWhatIsWrongAndLeavesNull) {
  const auto kept = open_in_c(EDGERT_TEST_MODELS "/identity.onnx");
  const auto open = [&](int version, const char* model, const char* setting) {
    const std::vector<const char*> settings{setting, nullptr};
    edgert_pipeline* pipeline = kept.get();
    const edgert_error* error = edgert_pipeline_open(version, model, settings.data(), &pipeline);
    EXPECT_EQ(pipeline, nullptr);
    return error;
  };
  const char* model = EDGERT_TEST_MODELS "/identity.onnx";
  expect_refused(open(EDGERT_C_VERSION + 1, model, nullptr), EDGERT_INVALID_INPUT, "version 2");
  expect_refused(open(1, nullptr, nullptr), EDGERT_INVALID_INPUT, "path is null");
  expect_refused(open(1, "missing.onnx", nullptr), EDGERT_FILE_NOT_FOUND, "missing.onnx");
  expect_refused(open(1, EDGERT_TEST_MODELS "/echo.onnx", nullptr), EDGERT_MODEL_ERROR,
                 "no recipe");
  expect_refused(open(1, model, "device=abacus"), EDGERT_DEVICE_UNAVAILABLE, "abacus");
  expect_refused(open(1, model, "track"), EDGERT_INVALID_INPUT, "NAME=VALUE");
  expect_refused(open(1, model, "trak=true"), EDGERT_INVALID_INPUT, "timeout, track");
  expect_refused(open(1, model, "track=1"), EDGERT_INVALID_INPUT, "true or false");
  expect_refused(open(1, model, "model_id=-1"), EDGERT_INVALID_INPUT, "whole number");
  expect_refused(open(1, model, "then_scale=2"), EDGERT_INVALID_INPUT, "need `then`");
  expect_refused(edgert_pipeline_open(1, model, nullptr, nullptr), EDGERT_INVALID_INPUT, "null");
  EXPECT_EQ(edgert_version(), version());
}

TEST(CInterface, ABadFrameIsRefusedAndTheNextOneRuns) {
  const auto pipeline = open_in_c(EDGERT_TEST_MODELS "/classifier.onnx");
  const auto refused = [&](void (*spoil)(edgert_frame&), const char* cause) {
    edgert_frame frame = black_square();
    spoil(frame);
    const edgert_answer* answer = nullptr;
    expect_refused(edgert_pipeline_run(pipeline.get(), &frame, &answer), EDGERT_INVALID_INPUT,
                   cause);
  };
  refused([](edgert_frame& frame) { frame = {}; }, "format is null");
  refused([](edgert_frame& frame) { frame.format = "mjpeg"; }, "mjpeg");
  refused([](edgert_frame& frame) { frame.format = "nv12"; }, "16384 bytes");
  refused([](edgert_frame& frame) { frame.width = -1; }, "-1");
  refused([](edgert_frame& frame) { frame.strides[0] = 64; }, "stride");
  refused([](edgert_frame& frame) { frame.planes[0] = frame.data; }, "either");
  refused([](edgert_frame& frame) { frame.timestamp = 3; }, "has_timestamp");
  const edgert_answer* answer = nullptr;
  expect_refused(edgert_pipeline_run(pipeline.get(), nullptr, &answer), EDGERT_INVALID_INPUT,
                 "frame is null");
  expect_refused(edgert_pipeline_reset(nullptr), EDGERT_INVALID_INPUT, "pipeline is null");
  EXPECT_EQ(run_in_c(pipeline, black_square())->count, 5);
}

TEST(CInterface, TheMonitorRaisesAndEndsEvents) {
  std::vector<const char*> settings{"models=" EDGERT_TEST_MODELS "/blind", "nap_seconds=1",
                                    nullptr};
  edgert_monitor* opened = nullptr;
  expect_refused(edgert_monitor_open(EDGERT_C_VERSION, settings.data(), &opened),
                 EDGERT_INVALID_INPUT, "sleep_seconds");
  settings[1] = "degraded_seconds=0.5";
  ASSERT_EQ(outcome(edgert_monitor_open(EDGERT_C_VERSION, settings.data(), &opened)), "");
  const Freed<edgert_monitor> monitor(opened, edgert_monitor_close);
  const auto at = [&](double seconds) {
    edgert_frame frame = black_square();
    frame.has_timestamp = 1;
    frame.timestamp = seconds;
    const edgert_state* state = nullptr;
    EXPECT_EQ(outcome(edgert_monitor_run(opened, &frame, &state)), "");
    return Freed<const edgert_state>(state, edgert_state_free);
  };
  EXPECT_EQ(outcome(edgert_monitor_set_speed(opened, 80)), "");
  for (int i = 0; i < 10; ++i) at(i / 10.0);
  const auto dark = at(1);
  EXPECT_EQ(dark->face, 0);
  EXPECT_STREQ(dark->eyes, "unknown");
  EXPECT_TRUE(std::isnan(dark->yaw) && std::isnan(dark->box.x1));
  ASSERT_EQ(dark->active.count, 1);
  EXPECT_STREQ(dark->active.items->kind, "degraded");
  EXPECT_STREQ(dark->active.items->cause, "dark");
  EXPECT_TRUE(std::isnan(dark->active.items->end));

  EXPECT_EQ(outcome(edgert_monitor_reset(opened)), "");
  EXPECT_EQ(at(2)->active.count, 0);
  const edgert_state* state = nullptr;
  ASSERT_EQ(outcome(edgert_monitor_silence(opened, 6, &state)), "");
  const Freed<const edgert_state> silent(state, edgert_state_free);
  ASSERT_EQ(silent->events.count, 1);
  EXPECT_STREQ(silent->events.items->cause, "silent");
  const auto back = at(6.5);
  ASSERT_EQ(back->ended.count, 1);
  EXPECT_EQ(back->ended.items->end, 6.5);
  EXPECT_EQ(outcome(edgert_monitor_set_speed(opened, std::nan(""))), "");
  expect_refused(edgert_monitor_set_speed(opened, HUGE_VAL), EDGERT_INVALID_INPUT, "speed");
}

}  // namespace
}  // namespace edgert
