// A GStreamer pipeline that ends in frames, which another thread takes in order.
#pragma once

#include <gst/video/video.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <variant>

#include "sources/driver.h"
#include "tags.h"

namespace edgert::runner {

struct Picture {
  Frame frame;
  double arrived;                    // In monotonic_seconds().
  std::optional<std::int64_t> time;  // Nanoseconds of the stream's time.
  std::optional<std::int64_t> lasts;
  int rate_frames;  // The rate that the caps state is this many in so many seconds. 0 if none.
  int rate_seconds;
  bool is_corrupt;

  std::optional<double> fps() const;
};

struct Complaint {
  GQuark domain = 0;  // 0 if it is our own.
  int code = 0;
  std::string words;  // GStreamer's may hold an address.
  bool is_fatal = true;
};

struct EndOfStream {};

using Arrival = std::variant<Picture, Complaint, EndOfStream>;

// Callbacks may run until it is destroyed, so it is the last member of whatever they use.
class Graph {
 public:
  // `end` is for wait_until_readable().
  explicit Graph(int end);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  // The graph owns it. Throws InvalidInput if its plugin is not installed.
  GstElement* add(const char* factory);
  // A decodebin that reads nothing but its input, whatever that says, and decodes no sound.
  GstElement* add_decoder();
  // The frames of this pad of raw video are the graph's pictures.
  void take_video(GstPad* pad);
  // Ends a pad that nobody wants, and returns the sink's pad, which the graph owns.
  GstPad* discard(GstPad* pad);

  void play();
  // From any thread.
  void complain(Complaint complaint);
  // Throws what wait_until_readable() does.
  Arrival next(double deadline);
  // Nanoseconds. Unset if the source does not say.
  std::optional<std::int64_t> duration() const;

  // For callbacks, from which no exception may reach GStreamer's C code.
  template <typename Call>
  void guarded(const Call& call) noexcept {
    try {
      call();
    } catch (const std::exception& error) {
      complain({0, 0, error.what()});
    }
  }

 private:
  static GstBusSyncReply on_message(GstBus* bus, GstMessage* message, gpointer graph);
  static GstPadProbeReturn on_video(GstPad* pad, GstPadProbeInfo* info, gpointer graph);
  GstElement* add_sink();
  void read_event(GstPad* pad, GstEvent* event);
  void read_buffer(GstBuffer* buffer);
  void push(Arrival arrival);

  int end_;
  int ready_;  // An eventfd that counts `arrivals_`.
  GstElement* pipeline_;
  GstElement* converter_ = nullptr;

  // Only the video's streaming thread uses these.
  GstVideoInfo info_{};
  GstSegment segment_{};
  gstreamer::Tags tags_;

  std::mutex mutex_;  // For the rest.
  std::condition_variable has_room_;
  std::deque<Arrival> arrivals_;
  bool is_closing_ = false;
};

// `handler` is a function, or a lambda without captures.
template <typename Handler>
void connect_signal(GstElement* element, const char* signal, Handler handler, void* data) {
  g_signal_connect_data(element, signal, reinterpret_cast<GCallback>(+handler), data, nullptr, {});
}

// Such as "video/x-h264". Empty if it has none.
std::string media_type(const GstCaps* caps);
std::string media_type(GstPad* pad);

std::unique_ptr<Driver> open_video_file(const ModuleRequest& request);
std::unique_ptr<Driver> open_camera(const ModuleRequest& request);
std::unique_ptr<Driver> open_rtsp(const ModuleRequest& request);

}  // namespace edgert::runner
