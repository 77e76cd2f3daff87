#include "sources/raw.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "edgert/error.h"
#include "edgert/tensor.h"
#include "ending.h"
#include "text.h"

namespace edgert::runner {
namespace {

constexpr int kPipeBytes = 1 << 20;  // The usual 64 KiB takes dozens of turns to pass one frame.

constexpr std::array<std::pair<const char*, const char*>, 10> kFfmpegNames{{
    {"i420", "yuv420p yuvj420p"},
    {"i422", "yuv422p yuvj422p"},
    {"i444", "yuv444p yuvj444p"},
    {"yuyv", "yuyv422"},
    {"uyvy", "uyvy422"},
    {"rgb", "rgb24"},
    {"bgr", "bgr24"},
    {"rgba", "rgb0"},
    {"bgra", "bgr0"},
    {"gray16", "gray9le gray10le gray12le gray14le gray16le"},
}};

}  // namespace

std::string own_format_name(const std::string& name) {
  for (const auto& [ours, theirs] : kFfmpegNames) {
    if (is_among(name, theirs)) return ours;
  }
  return name;
}

RawFrames::RawFrames(const std::string& path, Size size, const std::string& format)
    : name_(path == "-" ? "standard input" : path),
      size_(size),
      format_(from_name<PixelFormat>(own_format_name(format))) {
  tags_.matrix = untagged_matrix(size.width, size.height);
  if (begins(format, "yuvj")) tags_.range = ColorRange::kFull;
  if (format_ == PixelFormat::kGray16) tags_.bits = std::stoi(format.substr(4));
  for (int plane = 0; plane < plane_count(format_); ++plane) {
    const PlaneSize each = plane_size(format_, plane, size.width, size.height);
    bytes_ += std::int64_t{each.rows} * each.row_bytes;
  }
  // Without O_NONBLOCK, opening a named pipe waits for its writer.
  file_ = path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file_ < 0) fail(std::strerror(errno));
  if (isatty(file_) != 0) {
    close(file_);
    fail("it is a terminal; pipe frames into it");
  }
  struct stat status{};
  is_file_ = fstat(file_, &status) == 0 && S_ISREG(status.st_mode);
  fcntl(file_, F_SETPIPE_SZ, kPipeBytes);
}

RawFrames::~RawFrames() { close(file_); }

std::optional<Capture> RawFrames::read(double deadline) {
  const Tensor pixels(DType::kUint8, {bytes_});
  for (std::int64_t filled = 0; filled < bytes_;) {
    wait_until_readable(file_, end_descriptor(), deadline);
    const ssize_t count =
        ::read(file_, static_cast<char*>(pixels.data()) + filled, bytes_ - filled);
    if (count < 0 && errno != EAGAIN && errno != EINTR) fail(std::strerror(errno));
    if (count != 0) {
      filled += std::max<ssize_t>(count, 0);
      continue;
    }
    // Ctrl-C ends the writer too, in the middle of a frame.
    wait_until_readable(file_, end_descriptor(), deadline);
    if (filled > 0) {
      fail(text("it ends ", filled, " bytes into a frame of ", bytes_,
                ", so it is cut off or is not ", size_.width, "x", size_.height, " ",
                name_of(format_), "; ", read_count_, " frames were read"));
    }
    if (read_count_ == 0) fail("it is empty");
    return std::nullopt;
  }
  ++read_count_;
  FrameOptions tags = tags_;
  tags.owner = pixels.owner();
  return Capture{Frame::from_buffer(pixels.data(), pixels.bytes(), format_, size_.width,
                                    size_.height, {}, std::move(tags)),
                 monotonic_seconds(), std::nullopt};
}

void RawFrames::fail(const std::string& why) const {
  throw InvalidInput(text("cannot read frames from ", name_, ": ", why));
}

}  // namespace edgert::runner
