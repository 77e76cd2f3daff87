// Times preprocessing, a session and the stream loop, with no Python.
//
//   edgert_benchmark [MODEL [ROUNDS]]
//
// Without a model, only preprocessing and the empty loop are timed. A model needs a stored recipe.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "edgert/edgert.h"

namespace {

using namespace edgert;
using Contender = std::function<void(const Frame&)>;

constexpr int kFrames = 8;  // One frame, repeated, would stay in the cache and flatter the kernel.

std::vector<Frame> noise_frames(PixelFormat format, int width, int height) {
  std::int64_t bytes = 0;
  for (int plane = 0; plane < plane_count(format); ++plane) {
    const PlaneSize size = plane_size(format, plane, width, height);
    bytes += std::int64_t{size.rows} * size.row_bytes;
  }
  std::mt19937 random(0);
  std::vector<Frame> frames;
  for (int i = 0; i < kFrames; ++i) {
    const Tensor pixels(DType::kUint32, {bytes / 4 + 1});
    std::generate_n(static_cast<std::uint32_t*>(pixels.data()), pixels.size(), std::ref(random));
    FrameOptions options;
    options.owner = pixels.owner();
    frames.push_back(Frame::from_buffer(pixels.data(), bytes, format, width, height, {}, options));
  }
  return frames;
}

struct Times {
  double p50_us;
  double p99_us;
};

// Interleaves the contenders, after one round of warm-up.
std::vector<Times> time_all(const std::vector<Contender>& contenders,
                            const std::vector<Frame>& frames, int rounds) {
  std::vector<std::vector<double>> samples(contenders.size());
  for (int round = 0; round <= rounds; ++round) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      for (const Frame& frame : frames) {
        const double start = monotonic_seconds();
        contenders[i](frame);
        if (round > 0) samples[i].push_back(1e6 * (monotonic_seconds() - start));
      }
    }
  }
  std::vector<Times> times;
  for (std::vector<double>& each : samples) {
    std::sort(each.begin(), each.end());
    times.push_back({each[each.size() / 2], each[each.size() * 99 / 100]});
  }
  return times;
}

// What any bilinear resize must do, and no more: touch the source rows that it needs, and write.
void memory_floor(const Frame& frame, const Tensor& out) {
  constexpr int kCacheLine = 64;
  const std::int64_t out_rows = out.shape()[2];
  const std::size_t share = out.bytes() / out_rows;
  for (int y = 0; y < out_rows; ++y) {
    int sum = 0;
    const double position = (y + 0.5) * frame.height() / static_cast<double>(out_rows) - 0.5;
    for (int plane = 0; plane < plane_count(frame.format()); ++plane) {
      const auto [row_bytes, rows] =
          plane_size(frame.format(), plane, frame.width(), frame.height());
      const auto row = [&, &from = frame.planes()[plane], rows = rows](double luma_row) {
        return from.data + static_cast<int>(luma_row) * rows / frame.height() * from.stride;
      };
      const std::uint8_t* upper = row(std::floor(position));
      const std::uint8_t* lower = row(std::ceil(position));
      for (int x = 0; x < row_bytes; x += kCacheLine) sum += upper[x] + lower[x];
    }
    std::memset(static_cast<char*>(out.data()) + y * share, sum, share);
  }
}

struct Case {
  PixelFormat format;
  int width;
  int height;
  const char* recipe;
  double angle = 0;
};

void time_preprocessing(const Case& test, int rounds) {
  const std::vector<Frame> frames = noise_frames(test.format, test.width, test.height);
  const Recipe recipe = Recipe::parse(test.recipe);
  const Preprocess fast(recipe);
  const Preprocess scalar(recipe, {1, Isa::kScalar});
  std::optional<Region> region;
  if (test.angle != 0) region = {test.width / 2.0, test.height / 2.0, 432, 432, test.angle};

  const Tensor out = fast(frames[0], region);
  const Tensor expected = scalar(frames[0], region);
  const auto close = [](float a, float b) { return std::abs(a - b) <= 1; };
  if (!std::equal(out.floats(), out.floats() + out.size(), expected.floats(), close)) {
    throw Error("the SIMD and scalar kernels disagree");
  }
  std::vector<Contender> contenders{[&](const Frame& frame) { fast.run(frame, out, region); }};
  if (recipe.resize == Resize::kLinear && !region) {
    contenders.emplace_back([&](const Frame& frame) { memory_floor(frame, out); });
  }
  const std::vector<Times> times = time_all(contenders, frames, rounds);
  const Contender portable = [&](const Frame& frame) { scalar.run(frame, out, region); };
  const std::string floor = times.size() > 1 ? std::to_string(std::lround(times[1].p50_us)) : "-";
  std::printf("%8.0f %8.0f %8s %8.0f  %s %dx%d%s, %s\n", times[0].p50_us, times[0].p99_us,
              floor.c_str(), time_all({portable}, frames, 1)[0].p50_us,
              std::string(name_of(test.format)).c_str(), test.width, test.height,
              region ? " turned region" : "", test.recipe);
}

// Seconds per frame, submitting flat out.
double time_stream(const std::shared_ptr<Task>& task, const std::vector<Frame>& frames, int count) {
  StreamOptions options;
  options.policy = Policy::kAll;
  Stream stream(task, options);
  const auto check = [](const std::optional<Result>& result) {
    if (result && result->error) std::rethrow_exception(result->error);
    return result.has_value();
  };
  const double start = monotonic_seconds();
  for (int i = 0; i < count; ++i) {
    stream.submit(frames[i % kFrames]);
    while (check(stream.poll())) continue;
  }
  stream.finish();
  while (check(stream.next())) continue;
  if (stream.stats().processed != count) throw Error("the stream lost a frame");
  return (monotonic_seconds() - start) / count;
}

struct Nothing : Task {
  std::any process(const Frame& /*frame*/, TaskContext& /*context*/) override { return {}; }
};

void time_model(const char* path, const std::vector<Frame>& frames, int rounds) {
  const auto model = std::make_shared<Model>(path);
  const NamedTensors inputs{{model->input().name, model->preprocess()(frames[0])}};
  const std::vector<Times> times =
      time_all({[&](const Frame& /*frame*/) { model->session().run(inputs); },
                [&](const Frame& frame) { (*model)(frame); }},
               frames, rounds);
  std::printf("%8.0f %8.0f  Session::run\n", times[0].p50_us, times[0].p99_us);
  std::printf("%8.0f %8.0f  Model, from nv12 1280x720\n", times[1].p50_us, times[1].p99_us);
  std::printf("%8.0f %8s  Stream of that Model, mean\n",
              1e6 * time_stream(model, frames, rounds * kFrames), "-");
}

void run(const char* model, int rounds) {
  std::printf("isa=%s threads=1 distinct_frames=%d rounds=%d, in microseconds\n",
              std::string(name_of(active_isa())).c_str(), kFrames, rounds);
  std::printf("%8s %8s %8s %8s\n", "p50", "p99", "memory", "scalar");
  for (const Case& test : {
           Case{PixelFormat::kBgr, 1920, 1080, "width=224 height=224"},
           Case{PixelFormat::kBgr, 1920, 1080, "width=640 height=360"},
           Case{PixelFormat::kBgr, 640, 480, "width=256 height=256"},
           Case{PixelFormat::kNv12, 1280, 720, "width=224 height=224"},
           Case{PixelFormat::kI420, 1280, 720, "width=224 height=224"},
           Case{PixelFormat::kYuyv, 1280, 720, "width=224 height=224"},
           Case{PixelFormat::kGray, 1280, 800, "width=224 height=224 color=gray"},
           Case{PixelFormat::kBgr, 1280, 720, "width=192 height=192", 12},
           Case{PixelFormat::kRgb, 1920, 1080, "width=224 height=224 resize=pillow-bilinear"},
       }) {
    time_preprocessing(test, rounds);
  }
  const std::vector<Frame> frames = noise_frames(PixelFormat::kNv12, 1280, 720);
  std::printf("\n%8s %8s\n", "p50", "p99");
  if (model != nullptr) time_model(model, frames, rounds);
  std::printf("%8.1f %8s  Stream of an empty task, mean\n",
              1e6 * time_stream(std::make_shared<Nothing>(), frames, 200 * rounds), "-");
}

}  // namespace

int main(int count, char** arguments) {
  const long rounds = count > 2 ? std::strtol(arguments[2], nullptr, 10) : 60;
  if (count > 3 || rounds < 1 || rounds > 100000 || (count > 1 && arguments[1][0] == '-')) {
    std::fputs("usage: edgert_benchmark [MODEL [ROUNDS]], with 1 to 100000 rounds\n", stderr);
    return 2;
  }
  try {
    run(count > 1 ? arguments[1] : nullptr, static_cast<int>(rounds));
    edgert::shutdown_devices();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "Error: %s\n", error.what());
    return 1;
  }
}
