// Uses the installed library across its boundary: exceptions, std::any, virtual calls and
// callbacks.
#include <edgert/dms/monitor.h>
#include <edgert/edgert.h>

#include <iostream>

struct Width : edgert::Task {
  std::any process(const edgert::Frame& frame, edgert::TaskContext& /*context*/) override {
    if (frame.width() == 1) throw edgert::ModelError("too narrow");
    return frame.width();
  }
};

int main() {
  std::cout << edgert::version() << '\n';
  edgert::set_log_callback([](edgert::LogLevel level, std::string_view message) {
    std::cout << edgert::name_of(level) << ": " << message << '\n';
  });
  edgert::Stream stream(std::make_shared<Width>());
  const std::uint8_t pixels[2] = {};
  for (const int width : {1, 2}) {
    stream.submit(edgert::Frame::from_buffer(pixels, 2, edgert::PixelFormat::kGray, width, 1));
    const edgert::Result result = stream.next().value();
    if (!result.error) std::cout << "width " << result.outputs<int>() << '\n';
  }
  try {
    edgert::dms::MonitorOptions options;
    options.models = "no such folder";
    const edgert::dms::Monitor monitor(options);
  } catch (const edgert::FileNotFound&) {
    std::cout << "caught\n";
  }
}
