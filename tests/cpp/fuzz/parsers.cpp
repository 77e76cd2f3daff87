// The parsers of stored files, as a libFuzzer target. A parser may refuse its input with an Error;
// any other exception, or a sanitizer's report, is a finding.
#include "parsers.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <stdexcept>

#include "backends/ascend/om_header.h"
#include "backends/kneron/nef_file.h"
#include "edgert/error.h"
#include "edgert/head.h"
#include "edgert/session.h"
#include "manifest/sidecar_text.h"

namespace edgert::testing {
namespace {

// What has been accepted must be written so that it reads back the same.
template <typename Stored>
void check_round_trip(const Stored& stored) {
  try {
    if (Stored::parse(stored.text()).text() == stored.text()) return;
  } catch (const Error& error) {
    throw std::logic_error(std::string("it cannot be read back: ") + error.what());
  }
  throw std::logic_error("it reads back changed: " + stored.text());
}

Session open_on_own_engine(std::string_view bytes) {
  static const struct Scratch {
    std::filesystem::path path =
        std::filesystem::temp_directory_path() / ("fuzzed" + std::to_string(getpid()) + ".onnx");
    ~Scratch() { unlink(path.c_str()); }
  } scratch;
  std::ofstream(scratch.path, std::ios::binary) << bytes;
  SessionOptions options;
  options.engine = Engine::kEdgert;
  return Session(scratch.path, options);
}

// A plan's mistakes show only when it runs.
void run_if_small(const Session& session) {
  NamedTensors inputs;
  for (const TensorInfo& input : session.inputs()) {
    Shape shape = input.shape;
    double elements = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] < 0) shape[axis] = axis == 0 ? 2 : 12;
      elements *= static_cast<double>(shape[axis]);
    }
    if (elements > 1e5) return;
    const Tensor ones(input.dtype, shape);
    std::fill_n(ones.floats(), ones.size(), 1.0F);
    inputs.push_back({input.name, ones});
  }
  session.run(inputs);
}

}  // namespace

bool parse_as(Parser parser, std::string_view bytes) {
  try {
    if (parser == Parser::kRecipe) check_round_trip(Recipe::parse(bytes));
    if (parser == Parser::kHead) check_round_trip(HeadOptions::parse(bytes));
    if (parser == Parser::kSidecar) check_round_trip(Sidecar::parse(bytes));
    if (parser == Parser::kNefHeader) kneron::chip_of(bytes);
    if (parser == Parser::kNef) kneron::NefFile::parse(std::string(bytes));
    if (parser == Parser::kOnnx) run_if_small(open_on_own_engine(bytes));
    if (parser != Parser::kOmHeader) return true;
    return !ascend::OmHeader{std::string(bytes), bytes.size()}.damage();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace edgert::testing

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using edgert::testing::Parser;
  for (const Parser parser : {Parser::kRecipe, Parser::kSidecar, Parser::kNefHeader, Parser::kNef,
                              Parser::kOmHeader, Parser::kHead, Parser::kOnnx})
    edgert::testing::parse_as(parser, {data, size});
  return 0;
}
