#include "rig.h"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>

#include "guarded.h"

namespace edgert::testing {
namespace {

std::string library_path(const Bench& bench) {
  return bench.library.empty() ? "" : EDGERT_STAND_INS "/" + bench.library;
}

}  // namespace

std::vector<Bench> stand_in_benches() {
  const std::string acl = "acl/libascendcl.so";
  const std::string plus2 = "plus2/libkplus.so";
  const std::string plus3 = "plus3/libkplus.so";
  return {{"AscendCard", "static.om", acl},
          {"AscendBoard", "static.om", acl, "on_board"},
          {"AscendBlocking", "static.om", acl, "", true},
          {"AscendShared", "static.om", acl, "shared"},
          {"AscendOld", "batch.om", "acl_old/libascendcl.so"},
          {"AscendSplit", "static.om", "acl_split/libacl_rt.so"},
          {"AscendBatchGears", "batch.om", acl, "on_board"},
          {"AscendSizeGears", "size.om", acl},
          {"AscendDimsGears", "dims.om", acl, "", true},
          {"AscendRange", "range.om", acl},
          {"AscendUnbounded", "unbounded.om", acl},
          {"Kl520Plus2", "KL520.nef", plus2, "dongles=KL520:loader buffers=2"},
          {"Kl520", "KL520.nef", plus3, "dongles=KL520:stale"},
          {"Kl630", "KL630.nef", plus3, "dongles=KL720:flash,KL630:held,KL630:loader"},
          {"Kl720Plus2", "KL720.nef", plus2, "dongles=KL720:flash"},
          {"Kl730", "KL730.nef", plus3, "dongles=KL730:usb"}};
}

std::vector<Bench> all_benches() {
  const std::string model = environment("EDGERT_TEST_MODEL");
  if (!model.empty()) return {{"Hardware", std::filesystem::absolute(model)}};
  std::vector<Bench> benches = stand_in_benches();
  benches.push_back({"OnnxRuntime", "echo.onnx"});
  return benches;
}

void Rig::SetUp() { command("reset", GetParam().settings); }

void Rig::TearDown() {
  EXPECT_EQ(command("report"), "");
  if (GetParam().library.empty()) return;  // Old releases of ACL start only once.
  shutdown_devices();
  EXPECT_EQ(command("report"), "");
}

std::string Rig::command(const char* verb, const std::string& rest) {
  if (GetParam().library.empty()) return "";
  void* function = dlsym(dlopen(library_path(GetParam()).c_str(), RTLD_NOW), "stand_in_command");
  return reinterpret_cast<const char* (*)(const char*, const char*)>(function)(verb, rest.c_str());
}

SessionOptions Rig::options() {
  SessionOptions options;
  options.blocking = GetParam().blocking;
  options.acl_library = options.kplus_library = library_path(GetParam());
  if (GetParam().name != "Hardware") {
    options.firmware = EDGERT_TEST_MODELS "/firmware";
  } else {
    options.device = environment("EDGERT_TEST_DEVICE");
  }
  return options;
}

Session Rig::open() {
  return Session(std::filesystem::path(EDGERT_TEST_MODELS) / GetParam().model, options());
}

Model Rig::open_model(const Session& session) {
  ModelOptions options;
  if (recipes_from_metadata(session.metadata()).empty())
    options.recipe = Recipe::parse("width=13 height=8 color=bgr scale=1/256 mean=0.5");
  return Model(session, options);
}

Shape Rig::shape_for(const TensorInfo& input) {
  const Shape usual{1, 3, 8, 13};
  Shape shape = input.shape;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] < 0) shape[i] = shape.size() == usual.size() ? usual[i] : 1;
  }
  return shape;
}

NamedTensors Rig::inputs_for(const Session& session, int seed) {
  std::mt19937 random(seed);
  NamedTensors inputs;
  for (const TensorInfo& input : session.inputs()) {
    const Tensor tensor(input.dtype, shape_for(input));
    if (input.dtype == DType::kFloat32) {
      std::generate_n(tensor.floats(), tensor.size(),
                      [&] { return static_cast<float>(random() % 256) / 256 - 0.5F; });
    } else {
      // Bytes below 64 also make finite floats of any width.
      std::generate_n(static_cast<std::uint8_t*>(tensor.data()), tensor.bytes(),
                      [&] { return random() % 64; });
    }
    inputs.push_back({input.name, tensor});
  }
  return inputs;
}

Frame Rig::frame_for(int seed) {
  std::mt19937 random(seed);
  return noise_frame(random, PixelFormat::kNv12, 40, 30);
}

double difference(const NamedTensors& a, const NamedTensors& b) {
  double most = a.size() == b.size() ? 0 : INFINITY;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (a[i].name != b[i].name || a[i].tensor.shape() != b[i].tensor.shape()) return INFINITY;
    const Tensor first = a[i].tensor.to_float32();
    const Tensor second = b[i].tensor.to_float32();
    for (std::size_t at = 0; at < first.size(); ++at) {
      const double gap = std::abs(first.floats()[at] - second.floats()[at]);
      if (std::isnan(gap)) return INFINITY;
      most = std::max(most, gap);
    }
  }
  return most;
}

}  // namespace edgert::testing
