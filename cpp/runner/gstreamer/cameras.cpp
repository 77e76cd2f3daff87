// V4L2 and RTSP cameras. Each connection has a graph of its own.
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "edgert/error.h"
#include "graph.h"
#include "loss_guard.h"
#include "text.h"

namespace edgert::runner {
namespace {

class LiveCamera : public Driver {
 public:
  explicit LiveCamera(ModuleRequest request) : request_(std::move(request)) {}

  void connect() override {
    graph_.emplace(request_.end);
    latest_.reset();
    settled_ += std::exchange(left_out_, 0);
    GstElement* decoder = graph_->add_decoder();
    connect_signal(
        decoder, "pad-added",
        [](GstElement*, GstPad* pad, Graph* graph) {
          graph->guarded([&] { graph->take_video(pad); });
        },
        &*graph_);
    feed(decoder);
    graph_->play();
  }

  std::optional<Capture> read(double deadline) override {
    while (true) {
      const Arrival arrival = graph_->next(deadline);
      if (const auto* picture = std::get_if<Picture>(&arrival)) {
        if (!picture->is_corrupt) return capture_of(*picture);
        ++left_out_;
      } else if (const auto* complaint = std::get_if<Complaint>(&arrival)) {
        if (complaint->is_fatal) fail(*complaint);
      } else {
        if (graph_->duration()) return std::nullopt;  // A recording that a server plays.
        throw Lost("it closed the connection");
      }
    }
  }

  void disconnect() override { graph_.reset(); }

 protected:
  // Makes the source, and leads it into `decoder`.
  virtual void feed(GstElement* decoder) = 0;
  // Throws Lost or Refused.
  virtual void fail(const Complaint& complaint) const = 0;
  virtual std::int64_t take_held_back() { return 0; }

  const ModuleRequest& request() const { return request_; }
  Graph& graph() { return *graph_; }

 private:
  Capture capture_of(const Picture& picture) {
    fps = picture.fps();
    std::optional<double> clock;
    if (picture.time) clock = static_cast<double>(*picture.time) / GST_SECOND;
    const double step = clock && latest_ ? *clock - *latest_ : 0;
    latest_ = clock;
    count_losses(step);
    return {picture.frame, picture.arrived, clock};
  }

  // A loss is noticed while earlier pictures still wait. Once the camera's clock shows the hole,
  // that counts the frames of which nothing came too.
  void count_losses(double step) {
    left_out_ += take_held_back();
    const std::int64_t skipped = usual_step_ > 0 ? std::llround(step / usual_step_) - 1 : 0;
    if (left_out_ > 0 && skipped > 0) {
      settled_ += skipped;
      left_out_ -= std::min(left_out_, skipped);
    } else if (step > 0) {
      usual_step_ = step;
    }
    lost_frames = settled_ + left_out_;
  }

  ModuleRequest request_;
  std::optional<double> latest_;  // The clock at the latest frame, in seconds.
  double usual_step_ = 0;
  std::int64_t settled_ = 0;
  std::int64_t left_out_ = 0;  // Lost frames that the clock has not shown yet.
  std::optional<Graph> graph_;
};

// The caps of a camera's format, by edgert's name.
std::string caps_of_format(const std::string& name) {
  constexpr std::array<std::pair<const char*, const char*>, 13> kRaw{{{"nv12", "NV12"},
                                                                      {"nv21", "NV21"},
                                                                      {"i420", "I420"},
                                                                      {"i422", "Y42B"},
                                                                      {"i444", "Y444"},
                                                                      {"yuyv", "YUY2"},
                                                                      {"uyvy", "UYVY"},
                                                                      {"rgb", "RGB"},
                                                                      {"bgr", "BGR"},
                                                                      {"rgba", "{RGBA,RGBx}"},
                                                                      {"bgra", "{BGRA,BGRx}"},
                                                                      {"gray", "GRAY8"},
                                                                      {"gray16", "GRAY16_LE"}}};
  if (is_among(name, "mjpeg mjpg")) return "image/jpeg";
  if (is_among(name, "h264 hevc")) return name == "h264" ? "video/x-h264" : "video/x-h265";
  std::string known;
  for (const auto& [ours, theirs] : kRaw) {
    if (name == ours) return text("video/x-raw,format=", theirs);
    known += text(ours, " ");
  }
  throw InvalidInput(text("the pixel format is '", name,
                          "', but a camera's must be one of: ", known, "mjpeg h264 hevc"));
}

std::string caps_of_mode(const SourceOptions& options) {
  std::string mode;
  if (options.size) mode = text(",width=", options.size->width, ",height=", options.size->height);
  if (options.fps) {  // Within 1%, so that 30 takes a camera's 29.97.
    mode += text(",framerate=[", std::lround(*options.fps * 990), "/1000,",
                 std::lround(*options.fps * 1010) + 1, "/1000]");
  }
  if (options.format) return caps_of_format(*options.format) + mode;
  return text("video/x-raw", mode, ";image/jpeg", mode);
}

class V4l2Camera : public LiveCamera {
 public:
  explicit V4l2Camera(const ModuleRequest& request)
      : LiveCamera(request), mode_(caps_of_mode(request.options)) {}

 private:
  void feed(GstElement* decoder) override {
    const char* device = request().place.c_str();
    if (access(device, R_OK | W_OK) != 0) {
      if (errno == EACCES) throw Refused("permission is denied; add the user to the group `video`");
      throw Lost(std::strerror(errno));
    }
    GstElement* camera = graph().add("v4l2src");
    g_object_set(camera, "device", device, nullptr);
    GstElement* filter = graph().add("capsfilter");
    gst_util_set_object_arg(reinterpret_cast<GObject*>(filter), "caps", mode_.c_str());
    gst_element_link_many(camera, filter, decoder, nullptr);
  }

  void fail(const Complaint& complaint) const override {
    if (complaint.domain == 0) throw Refused(complaint.words);
    if (complaint.domain == GST_RESOURCE_ERROR) throw Lost(complaint.words);
    throw Refused(text("it gives no frames as ", mode_, " (", complaint.words, ")"));
  }

  std::string mode_;
};

class RtspCamera : public LiveCamera {
 public:
  using LiveCamera::LiveCamera;
  ~RtspCamera() override { LiveCamera::disconnect(); }  // Before the guard goes.

 private:
  void feed(GstElement* decoder) override {
    constexpr guint kReorderingMilliseconds = 100;
    guard_.emplace();
    decoder_ = decoder;
    has_video_ = false;
    const std::string transport = request().options.transport.value_or("tcp");
    GstElement* camera = graph().add("rtspsrc");
    g_object_set(camera, "location", request().place.c_str(), "latency",
                 transport == "udp" ? kReorderingMilliseconds : 0, nullptr);
    const auto set = [&](const char* name, const std::string& value) {
      gst_util_set_object_arg(reinterpret_cast<GObject*>(camera), name, value.c_str());
    };
    set("protocols", transport + (begins(request().place, "rtsps") ? "+tls" : ""));
    set("buffer-mode", "none");  // The times are the camera's own.
    connect_signal(camera, "select-stream", takes_stream, this);
    connect_signal(camera, "pad-added", link_packets, this);
    connect_signal(decoder, "element-added", guard_element, this);
  }

  static gboolean takes_stream(GstElement* /*camera*/, guint /*number*/, GstCaps* caps,
                               RtspCamera* self) {
    const gchar* media = gst_structure_get_string(gst_caps_get_structure(caps, 0), "media");
    return g_strcmp0(media, "video") == 0 && !std::exchange(self->has_video_, true);
  }

  static void link_packets(GstElement* /*camera*/, GstPad* pad, RtspCamera* self) {
    self->guard_->watch_packets(pad);
    gst_pad_link(pad, static_cast<GstPad*>(self->decoder_->sinkpads->data));
  }

  static void guard_element(GstElement* /*bin*/, GstElement* element, RtspCamera* self) {
    if (GST_IS_VIDEO_DECODER(element))
      self->guard_->guard_decoder(static_cast<GstPad*>(element->sinkpads->data));
  }

  // GStreamer's words can repeat the server's, and so the address.
  void fail(const Complaint& complaint) const override {
    if (complaint.domain == 0) throw Refused(complaint.words);
    if (complaint.domain != GST_RESOURCE_ERROR) throw Lost("it gives no video that can be decoded");
    if (complaint.code == GST_RESOURCE_ERROR_NOT_AUTHORIZED)
      throw Refused("it refuses the user name or the password");
    if (complaint.code == GST_RESOURCE_ERROR_NOT_FOUND) throw Lost("it has no stream at that path");
    if (complaint.code == GST_RESOURCE_ERROR_OPEN_READ_WRITE)
      throw Lost("it cannot be reached, or refuses the connection");
    throw Lost("the connection failed");
  }

  std::int64_t take_held_back() override { return guard_->take_held_back(); }

  std::optional<LossGuard> guard_;
  GstElement* decoder_ = nullptr;
  bool has_video_ = false;
};

}  // namespace

std::unique_ptr<Driver> open_camera(const ModuleRequest& request) {
  return std::make_unique<V4l2Camera>(request);
}

std::unique_ptr<Driver> open_rtsp(const ModuleRequest& request) {
  // GStreamer's log repeats passwords, and GST_DEBUG may be set for another program.
  gst_debug_remove_log_function(gst_debug_log_default);
  return std::make_unique<RtspCamera>(request);
}

}  // namespace edgert::runner
