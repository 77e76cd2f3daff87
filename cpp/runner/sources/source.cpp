#include "sources/source.h"

#include <dlfcn.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <filesystem>
#include <utility>

#include "edgert/error.h"
#include "edgert/log.h"
#include "ending.h"
#include "finding.h"
#include "inputs.h"
#include "secrets.h"
#include "sources/raw.h"
#include "text.h"

namespace edgert::runner {
namespace {

constexpr unsigned kVideoDeviceMajor = 81;
constexpr std::string_view kPictureSuffixes = ".jpg .jpeg .jpe .jfif .png";
// GStreamer would show only a part of these, or show them otherwise than `edgert` does.
constexpr std::string_view kOtherPictureSuffixes =
    ".apng .avif .bmp .heic .heif .j2k .jp2 .mpo .pbm .pgm .pnm .ppm .tif .tiff .webp";
constexpr std::string_view kVideoSuffixes =
    ".264 .265 .3gp .asf .avi .dav .dv .flv .gif .h264 .h265 .hevc .ivf .m2ts .m2v .m4v .mjpeg "
    ".mjpg .mkv .mov .mp4 .mpeg .mpg .mts .mxf .nut .ogv .ts .vob .webm .wmv .y4m";

bool has_suffix(const std::filesystem::path& path, std::string_view suffixes) {
  return path.has_extension() && is_among(lowered(path.extension()), suffixes);
}

// The module is loaded only here, so that the program starts where there is no GStreamer.
std::unique_ptr<Driver> open_with_gstreamer(const ModuleRequest& request, const std::string& name) {
  std::filesystem::path module = program_folder() / EDGERT_MODULE_NAME;  // In a build's folder.
  if (std::error_code absent; !exists(module, absent))
    module = program_folder() / EDGERT_MODULES_FROM_PROGRAM / EDGERT_MODULE_NAME;
  void* library = dlopen(module.lexically_normal().c_str(), RTLD_NOW);
  void* entry = library != nullptr ? dlsym(library, "edgert_run_open") : nullptr;
  if (entry == nullptr) {
    throw InvalidInput(text("reading ", name, " needs GStreamer and edgert-run's module for it (",
                            dlerror(),
                            "). Install GStreamer with its base and good plugins, or pipe raw "
                            "frames to `-`, with --size and --pixel-format"));
  }
  std::unique_ptr<Driver> driver;
  reinterpret_cast<OpenWithModule*>(entry)(request, driver);
  return driver;
}

void check_ranges(const SourceOptions& options) {
  if (options.fps && !(*options.fps >= 1e-3 && *options.fps <= 1e4))
    throw InvalidInput(text("fps is ", *options.fps, ", but it must be 0.001 to 10000"));
  for (const auto& [which, seconds] :
       {std::pair("open", options.open_timeout), std::pair("read", options.read_timeout)}) {
    if (seconds > 0) continue;
    throw InvalidInput(
        text("the ", which, " time-out is ", seconds, ", but it must be above 0 seconds"));
  }
  if (options.reconnect < 0)
    throw InvalidInput(
        text("reconnect is ", options.reconnect, ", but it must be 0 or more seconds"));
  if (options.size) plane_size(PixelFormat::kGray, 0, options.size->width, options.size->height);
}

}  // namespace

Source::Source(const std::string& given, SourceOptions options)
    : name_(given), options_(std::move(options)) {
  check_ranges(options_);
  if (const std::optional<Address> address = Address::resolve(given)) {
    if (!is_among(address->scheme(), "rtsp rtsps")) {
      throw InvalidInput(text("edgert-run reads rtsp:// and rtsps:// addresses, but not ",
                              address->scheme(), "://; `edgert` also reads http:// and https://"));
    }
    address->check();
    name_ = address->shown();
    refuse_options_but("colours live transport");
    if (options_.fps) throw InvalidInput(name_ + " has its own rate and clock; leave out fps");
    open_live(ModuleRequest::Kind::kRtsp, address->revealed());
    return;
  }
  if (given.empty()) throw InvalidInput("the source is an empty path");
  if (may_hold_password(given)) {
    throw InvalidInput(
        "the source is no file, and looks like a URL with a slip in it; give one that starts with "
        "rtsp:// or rtsps://");
  }
  struct stat status{};
  if (given == "-" || stat(given.c_str(), &status) != 0) status = {};
  if (S_ISDIR(status.st_mode) || has_suffix(given, kOtherPictureSuffixes)) {
    throw InvalidInput(text("edgert-run reads no folders, and no pictures but JPEG and PNG; ",
                            "give ", given, " to `edgert`"));
  }
  // A slip of the flags must not turn the bytes of a video or a photo into pixels.
  const bool is_known = has_suffix(given, kVideoSuffixes) || has_suffix(given, kPictureSuffixes);
  // A camera goes by its name too, since one that is unplugged has no file.
  if (begins(given, "/dev/video") || begins(given, "/dev/v4l/") ||
      (S_ISCHR(status.st_mode) && major(status.st_rdev) == kVideoDeviceMajor)) {
    refuse_options_but("mode colours live");
    if (options_.format) options_.format = own_format_name(lowered(*options_.format));
    open_live(ModuleRequest::Kind::kCamera, given);
  } else if (given == "-" || S_ISFIFO(status.st_mode) ||
             (options_.size && options_.format && !is_known)) {
    open_raw(given);
  } else {
    open_file(given);
  }
}

void Source::open_raw(const std::string& path) {
  refuse_options_but("mode colours live");
  if (!options_.size || !options_.format) {
    throw InvalidInput(text(path == "-" ? "standard input" : path,
                            " is read as raw frames, so it needs their size and pixel format "
                            "(--size 1280x720 --pixel-format i420)"));
  }
  auto raw = std::make_unique<RawFrames>(path, *options_.size, *options_.format);
  name_ = raw->name();
  if (options_.live && raw->is_file())
    throw InvalidInput(name_ + " is a file, which cannot be live; give its frame rate");
  if (!options_.live && !options_.fps && !raw->is_file()) {
    throw InvalidInput(text("raw frames from ", name_,
                            " have no times: give a recording's rate (--fps), or say that a camera "
                            "sends them as it captures them (--live)"));
  }
  driver_ = std::move(raw);
  driver_->fps = options_.fps;
  lacks_times_ = !options_.live && !options_.fps;
  if (!options_.live) return;
  // A pipe cannot be opened again, but its writer can be waited for just as long.
  SourceOptions for_pipe = options_;
  for_pipe.open_timeout += options_.reconnect;
  for_pipe.read_timeout += options_.reconnect;
  for_pipe.reconnect = 0;
  for_pipe.wait = true;
  link_ = std::make_unique<Link>(name_, *driver_, for_pipe);
}

void Source::open_file(const std::string& path) {
  is_picture_ = has_suffix(path, kPictureSuffixes);
  refuse_options_but(is_picture_ ? "" : "colours track");
  require_file(path, is_picture_ ? "image" : "video");
  driver_ =
      open_with_gstreamer({ModuleRequest::Kind::kFile, path, options_, end_descriptor()}, path);
  driver_->connect();
  first_ = driver_->read(kNever);
  lacks_times_ = !options_.fps && !(first_ && first_->clock);
  if (!driver_->warning.empty()) write_log(LogLevel::kWarning, driver_->warning);
}

void Source::open_live(ModuleRequest::Kind kind, const std::string& place) {
  driver_ = open_with_gstreamer({kind, place, options_, end_descriptor()}, name_);
  link_ = std::make_unique<Link>(name_, *driver_, options_);
}

void Source::refuse_options_but(std::string_view taken) const {
  const auto refuse = [&](std::string_view group, bool is_given, const char* purpose) {
    if (is_given && !is_among(group, taken)) throw InvalidInput(purpose);
  };
  refuse("transport", options_.transport.has_value(),
         "a transport can be chosen only for an rtsp:// source");
  refuse("mode", options_.size || options_.format,
         "a size and a pixel format are for a V4L2 camera, or together for raw frames; other "
         "sources have their own");
  refuse("colours", options_.matrix || options_.range,
         "a colour matrix and range are for a video, a camera or raw frames");
  refuse("live", options_.live, "only a camera, or a pipe of raw frames, can be live");
  refuse("track", options_.video_track.has_value(),
         "a video track can be chosen only in a video file");
}

std::optional<Capture> Source::next() {
  std::optional<Capture> capture = std::exchange(first_, std::nullopt);
  if (!capture) capture = link_ ? link_->next() : driver_->read(kNever);
  if (!capture) return std::nullopt;
  FrameOptions tags = capture->frame.options();
  tags.timestamp =
      options_.fps && !link_ ? static_cast<double>(index_++) / *options_.fps : capture->clock;
  tags.rotation = (tags.rotation + options_.rotate) % 360;
  if (!is_among(name_of(capture->frame.format()).substr(0, 3), "rgb bgr")) {
    tags.matrix = options_.matrix.value_or(tags.matrix);
    if (options_.range) tags.range = options_.range;
  }
  capture->frame = capture->frame.with_options(std::move(tags));
  return capture;
}

}  // namespace edgert::runner
