// Classifies frames in a camera's own buffers, each of which goes back to it by a release callback.
// Here the camera is raw NV12 on stdin; with V4L2, take() is VIDIOC_DQBUF and give_back() is
// VIDIOC_QBUF.
//
//   ffmpeg -re -i drive.mp4 -s 1280x720 -pix_fmt nv12 -f rawvideo - |
//     camera_loop MODEL.onnx 1280 720
#include <edgert/edgert.h>

#include <condition_variable>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <string>
#include <vector>

class Camera {
 public:
  using Buffer = std::vector<char>;

  // One being filled, one waiting and one being worked on, with one to spare.
  explicit Camera(std::size_t bytes) : buffers_(4, Buffer(bytes)) {
    for (Buffer& each : buffers_) free_.push_back(&each);
  }

  // The next filled buffer, or null at the end.
  Buffer* take() {
    std::unique_lock lock(mutex_);
    freed_.wait(lock, [&] { return !free_.empty(); });
    Buffer* buffer = free_.back();
    free_.pop_back();
    lock.unlock();
    return std::cin.read(buffer->data(), std::streamsize(buffer->size())) ? buffer : nullptr;
  }

  void give_back(Buffer* buffer) {
    const std::lock_guard lock(mutex_);
    free_.push_back(buffer);
    freed_.notify_one();
  }

 private:
  std::vector<Buffer> buffers_;
  std::vector<Buffer*> free_;
  std::mutex mutex_;
  std::condition_variable freed_;
};

void print(const edgert::Result& result) {
  const auto best = edgert::topk(result.outputs<edgert::NamedTensors>()[0].tensor, 1)[0];
  std::cout << "frame " << result.index << ": class " << best.index << '\n';
}

int main(int count, char** arguments) try {
  if (count != 4) throw edgert::InvalidInput("usage: camera_loop MODEL WIDTH HEIGHT < FRAMES.nv12");
  const int width = std::stoi(arguments[2]);
  const int height = std::stoi(arguments[3]);
  constexpr auto kFormat = edgert::PixelFormat::kNv12;
  const auto chroma = edgert::plane_size(kFormat, 1, width, height);

  Camera camera(width * height + chroma.row_bytes * chroma.rows);  // It must outlive the stream.
  edgert::Stream stream(std::make_shared<edgert::Model>(arguments[1]));
  while (Camera::Buffer* buffer = camera.take()) {
    edgert::FrameOptions options;
    // Runs once, on any thread, after the frame has been read or dropped.
    options.owner.reset(buffer, [&](Camera::Buffer* done) { camera.give_back(done); });
    stream.submit(edgert::Frame::from_buffer(buffer->data(), buffer->size(), kFormat, width, height,
                                             {}, options));
    while (const auto result = stream.poll()) print(*result);
  }
  stream.finish();
  while (const auto result = stream.next()) print(*result);
  const edgert::StreamStats stats = stream.stats();
  std::cout << stats.submitted << " frames, " << stats.dropped << " dropped\n";
  edgert::shutdown_devices();  // Ascend needs this before main() returns.
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
