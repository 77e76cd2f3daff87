// The graphs that tests/python/support/random_graphs wrote, against ONNX Runtime's stored answers.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <future>
#include <iterator>
#include <random>

#include "allocations.h"
#include "backends/engine/graph/refusal.h"
#include "backends/engine/plan/planner.h"
#include "edgert/error.h"
#include "edgert/session.h"
#include "engine/sixteen_lanes.h"
#include "fuzz/parsers.h"

namespace edgert::testing {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> random_graphs() {
  std::vector<fs::path> paths;
  for (const fs::path& path : fs::directory_iterator(EDGERT_TEST_GRAPHS)) {
    if (path.extension() == ".onnx") paths.push_back(path);
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

Tensor read_stored_tensor(std::istream& file) {
  const auto number = [&] {
    std::int32_t value = 0;
    file.read(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  };
  Shape shape(number());
  std::generate(shape.begin(), shape.end(), number);
  Tensor tensor(DType::kFloat32, shape);
  file.read(static_cast<char*>(tensor.data()), static_cast<std::streamsize>(tensor.bytes()));
  return tensor;
}

void expect_near_stored(const Tensor& got, const Tensor& wanted, const fs::path& path) {
  ASSERT_EQ(got.shape(), wanted.shape()) << path;
  const float* ours = got.floats();
  const float* theirs = wanted.floats();
  const std::size_t size = wanted.size();
  float largest = 0;
  for (std::size_t i = 0; i < size; ++i) {
    if (std::isfinite(theirs[i])) largest = std::max(largest, std::abs(theirs[i]));
  }
  for (std::size_t i = 0; i < size; ++i) {
    if (ours[i] == theirs[i] || std::abs(ours[i] - theirs[i]) <= 1e-4F * largest) continue;
    ASSERT_TRUE(std::isnan(ours[i]) && std::isnan(theirs[i]))
        << path << " has " << ours[i] << " for " << theirs[i] << " at " << i;
  }
}

void expect_stored_answers(const Session& session) {
  std::ifstream file(fs::path(session.path()).replace_extension(".runs"), std::ios::binary);
  ASSERT_NE(file.peek(), EOF);
  while (file.peek() != EOF) {
    NamedTensors inputs;
    for (const TensorInfo& input : session.inputs())
      inputs.push_back({input.name, read_stored_tensor(file)});
    for (const auto& output : session.run(inputs))
      expect_near_stored(output.tensor, read_stored_tensor(file), session.path());
  }
}

Session on_own_engine(const fs::path& path) {
  SessionOptions options;
  options.engine = Engine::kEdgert;
  return Session(path, options);
}

TEST(RandomGraphs, MatchOnnxRuntime) {
  const std::vector<fs::path> paths = random_graphs();
  std::size_t matched = 0;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    try {
      const Session session = on_own_engine(paths[i]);
      // Some plan and run on two threads at once.
      auto beside = std::async(i % 8 == 0 ? std::launch::async : std::launch::deferred,
                               [&] { expect_stored_answers(session); });
      expect_stored_answers(session);
      if (i % 8 == 0) beside.get();
      ++matched;
    } catch (const ModelError& refusal) {
      EXPECT_NE(std::strstr(refusal.what(), "own engine cannot run"), nullptr) << refusal.what();
    }
  }
  EXPECT_GT(matched, paths.size() * 9 / 10);
}

// The workspace starts as NaN, so an answer that depends on a padding lane shows.
void expect_first_answer(const fs::path& path, const engine::Kernels& kernels) {
  engine::Planner planner(path, engine::Take::kAllItSupports, kernels);
  std::ifstream file(fs::path(path).replace_extension(".runs"), std::ios::binary);
  std::vector<Tensor> inputs;
  std::vector<Shape> shapes;
  while (inputs.size() < planner.info().inputs.size())
    shapes.push_back(inputs.emplace_back(read_stored_tensor(file)).shape());
  const auto plan = planner.plan_for(shapes);
  std::vector<Tensor> outputs;
  for (const Shape& shape : plan->output_shapes()) outputs.emplace_back(DType::kFloat32, shape);
  std::vector<float> workspace(plan->workspace_floats(), NAN);
  EXPECT_EQ(allocations_in([&] { plan->run(inputs.data(), outputs.data(), workspace.data()); }), 0);
  for (const Tensor& output : outputs) expect_near_stored(output, read_stored_tensor(file), path);
}

TEST(RandomGraphs, RunWithoutAllocatingInEveryWidthOfVector) {
  const std::vector<fs::path> paths = random_graphs();
  std::size_t ran = 0;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    try {
      // The wide ones are not optimised, so they get a sample.
      expect_first_answer(paths[i],
                          i % 4 == 0 ? engine::sixteen_lane_kernels() : engine::active_kernels());
      ++ran;
    } catch (const engine::Refusal& refusal) {
      RecordProperty(paths[i].stem().string(), refusal.what());
    }
  }
  EXPECT_GT(ran, paths.size() * 9 / 10);
}

TEST(RandomGraphs, DamagedOnesAreRefusedOrRun) {
  std::mt19937 random(5);
  int accepted = 0;
  int tried = 0;
  for (const fs::path& path : random_graphs()) {
    if (fs::file_size(path) > 6000) continue;  // Edits would land in the weights.
    std::ifstream file(path, std::ios::binary);
    const std::string good{std::istreambuf_iterator<char>(file), {}};
    for (int turn = 0; turn < 20; ++turn, ++tried) {
      std::string bytes = good;
      for (int edit = 0; edit <= turn % 3; ++edit)
        bytes[random() % bytes.size()] = static_cast<char>(random() % (turn % 2 == 0 ? 256 : 8));
      accepted += static_cast<int>(parse_as(Parser::kOnnx, bytes));
    }
  }
  EXPECT_GT(accepted, tried / 20);
  EXPECT_LT(accepted, tried);
}

}  // namespace
}  // namespace edgert::testing
