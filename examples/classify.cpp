// Streams frames from a camera's own buffers through a classifier.
//
//   classify MODEL.onnx
#include <edgert/edgert.h>

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <vector>

int main(int count, char** arguments) try {
  if (count != 2) throw edgert::InvalidInput("usage: classify MODEL.onnx");
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);

  edgert::StreamOptions options;
  options.policy = edgert::Policy::kLatest;
  edgert::Stream stream(std::make_shared<edgert::Model>(arguments[1]), options);
  const auto print = [](const edgert::Result& result) {
    const auto best = edgert::topk(result.outputs<edgert::NamedTensors>()[0].tensor, 1)[0];
    std::cout << "frame " << result.index << ": class " << best.index << '\n';
  };

  std::vector<std::uint8_t> buffer(1280 * 720 * 3 / 2);
  for (int shade = 16; shade < 46; ++shade) {
    buffer.assign(buffer.size(), shade);  // Your camera fills the buffer here.
    // The frame has no owner, so the buffer is free again as soon as submit() returns.
    stream.submit(edgert::Frame::from_buffer(buffer.data(), buffer.size(),
                                             edgert::PixelFormat::kNv12, 1280, 720));
    while (const auto result = stream.poll()) print(*result);
  }
  stream.finish();
  while (const auto result = stream.next()) print(*result);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
