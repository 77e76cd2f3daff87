// Bare pixels, frame after frame, from standard input, a named pipe or a file.
#pragma once

#include <string>

#include "sources/driver.h"

namespace edgert::runner {

class RawFrames : public Driver {
 public:
  // `path` is "-" for standard input, and `format` is edgert's name or FFmpeg's.
  RawFrames(const std::string& path, Size size, const std::string& format);
  ~RawFrames() override;

  std::optional<Capture> read(double deadline) override;

  const std::string& name() const { return name_; }
  bool is_file() const { return is_file_; }

 private:
  [[noreturn]] void fail(const std::string& why) const;

  std::string name_;
  Size size_;
  PixelFormat format_ = PixelFormat::kI420;
  FrameOptions tags_;
  std::int64_t bytes_ = 0;  // Of a frame.
  std::int64_t read_count_ = 0;
  int file_ = -1;
  bool is_file_ = false;
};

// edgert's name for a pixel format of FFmpeg's. Any other comes back as it is.
std::string own_format_name(const std::string& name);

}  // namespace edgert::runner
