#include "graph.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "buffers.h"
#include "edgert/error.h"
#include "text.h"

namespace edgert::runner {
namespace {

constexpr std::size_t kMostWaiting = 2;        // Pictures, each of which holds a decoder's buffer.
constexpr std::size_t kMostComplaints = 1000;  // That wait.

// The values of decodebin's GstAutoplugSelectResult, which no header declares.
constexpr int kTryElement = 0;
constexpr int kSkipElement = 2;

// A playlist or a session's description would send GStreamer to whatever address it names.
int select_element(GstElement* /*bin*/, GstPad* /*pad*/, GstCaps* /*caps*/,
                   GstElementFactory* factory, gpointer /*data*/) {
  const std::string kind = gst_element_factory_get_metadata(factory, GST_ELEMENT_METADATA_KLASS);
  const bool fetches = holds(kind, "Adaptive") || holds(GST_OBJECT_NAME(factory), "sdp");
  return fetches ? kSkipElement : kTryElement;
}

gboolean goes_on_with(GstElement* /*bin*/, GstPad* /*pad*/, GstCaps* caps, gpointer /*data*/) {
  const std::string type = media_type(caps);
  return !is_among(type.substr(0, type.find('/')), "audio text subpicture closedcaption meta");
}

}  // namespace

std::optional<double> Picture::fps() const {
  return rate_frames > 0 ? std::optional(static_cast<double>(rate_frames) / rate_seconds)
                         : std::nullopt;
}

Graph::Graph(int end)
    : end_(end), ready_(eventfd(0, EFD_SEMAPHORE | EFD_CLOEXEC)), pipeline_(gst_pipeline_new("")) {
  GstBus* bus = gst_element_get_bus(pipeline_);
  gst_bus_set_sync_handler(bus, on_message, this, nullptr);
  gst_object_unref(bus);
}

Graph::~Graph() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
    arrivals_.clear();
  }
  has_room_.notify_all();
  gst_element_set_state(pipeline_, GST_STATE_NULL);
  gst_object_unref(pipeline_);
  close(ready_);
}

GstElement* Graph::add(const char* factory) {
  GstElement* element = gst_element_factory_make(factory, nullptr);
  if (element == nullptr) {
    throw InvalidInput(
        text("GStreamer lacks the element ", factory, "; install its base and good plugins"));
  }
  gst_bin_add(reinterpret_cast<GstBin*>(pipeline_), element);
  return element;
}

GstElement* Graph::add_sink() {
  GstElement* sink = add("fakesink");
  g_object_set(sink, "sync", FALSE, "async", FALSE, "enable-last-sample", FALSE, nullptr);
  return sink;
}

GstElement* Graph::add_decoder() {
  GstElement* decoder = add("decodebin");
  connect_signal(decoder, "autoplug-select", select_element, nullptr);
  connect_signal(decoder, "autoplug-continue", goes_on_with, nullptr);
  connect_signal(
      decoder, "unknown-type",
      [](GstElement*, GstPad*, GstCaps* caps, Graph* graph) {
        const std::string type = media_type(caps);
        if (!begins(type, "video/") && !begins(type, "image/")) return;
        graph->complain({0, 0,
                         text("GStreamer has no decoder here for ", type,
                              "; install one, such as gstreamer1.0-libav")});
      },
      this);

  converter_ = add("videoconvert");  // It does nothing to a format that has a kernel.
  GstElement* sink = add_sink();
  GstCaps* caps = gstreamer::supported_caps();
  gst_element_link_filtered(converter_, sink, caps);
  gst_caps_unref(caps);
  gst_pad_add_probe(static_cast<GstPad*>(sink->sinkpads->data), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
                    on_video, this, nullptr);
  return decoder;
}

void Graph::take_video(GstPad* pad) {
  if (gst_pad_link(pad, static_cast<GstPad*>(converter_->sinkpads->data)) != GST_PAD_LINK_OK)
    throw InvalidInput("its frames have a format that GStreamer cannot convert");
}

GstPad* Graph::discard(GstPad* pad) {
  GstElement* sink = add_sink();
  auto* input = static_cast<GstPad*>(sink->sinkpads->data);
  gst_element_sync_state_with_parent(sink);
  gst_pad_link(pad, input);
  return input;
}

void Graph::play() {
  if (gst_element_set_state(pipeline_, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
    complain({0, 0, "GStreamer cannot start on it"});  // Any reason has come before this.
}

void Graph::complain(Complaint complaint) { push(std::move(complaint)); }

Arrival Graph::next(double deadline) {
  wait_until_readable(ready_, end_, deadline);
  eventfd_t one = 0;
  eventfd_read(ready_, &one);
  const std::lock_guard lock(mutex_);
  Arrival arrival = std::move(arrivals_.front());
  arrivals_.pop_front();
  has_room_.notify_all();
  return arrival;
}

std::optional<std::int64_t> Graph::duration() const {
  gint64 length = -1;
  gst_element_query_duration(pipeline_, GST_FORMAT_TIME, &length);
  return length > 0 ? std::optional<std::int64_t>(length) : std::nullopt;
}

void Graph::push(Arrival arrival) {
  std::unique_lock lock(mutex_);
  if (std::holds_alternative<Picture>(arrival))
    has_room_.wait(lock, [&] { return is_closing_ || arrivals_.size() < kMostWaiting; });
  const auto* complaint = std::get_if<Complaint>(&arrival);
  if (is_closing_ || (complaint != nullptr && arrivals_.size() > kMostComplaints)) return;
  arrivals_.push_back(std::move(arrival));
  eventfd_write(ready_, 1);
}

GstBusSyncReply Graph::on_message(GstBus* /*bus*/, GstMessage* message, gpointer graph) {
  auto& self = *static_cast<Graph*>(graph);
  GError* error = nullptr;
  if (message->type == GST_MESSAGE_ERROR) gst_message_parse_error(message, &error, nullptr);
  if (message->type == GST_MESSAGE_WARNING) gst_message_parse_warning(message, &error, nullptr);
  if (message->type == GST_MESSAGE_EOS) self.push(EndOfStream());
  if (error != nullptr) {
    self.complain({error->domain, error->code, error->message, message->type == GST_MESSAGE_ERROR});
    g_error_free(error);
  }
  gst_message_unref(message);
  return GST_BUS_DROP;
}

GstPadProbeReturn Graph::on_video(GstPad* pad, GstPadProbeInfo* info, gpointer graph) {
  auto& self = *static_cast<Graph*>(graph);
  self.guarded([&] {
    if (GST_IS_EVENT(info->data)) self.read_event(pad, static_cast<GstEvent*>(info->data));
    if (GST_IS_BUFFER(info->data)) self.read_buffer(static_cast<GstBuffer*>(info->data));
  });
  return GST_PAD_PROBE_OK;
}

void Graph::read_event(GstPad* pad, GstEvent* event) {
  if (event->type == GST_EVENT_SEGMENT) gst_event_copy_segment(event, &segment_);
  tags_.follow_orientation(event);
  if (event->type == GST_EVENT_CAPS) {
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event, &caps);
    gst_video_info_from_caps(&info_, caps);
    tags_.read_colors(pad, caps);
  }
}

void Graph::read_buffer(GstBuffer* buffer) {
  if (info_.interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE)
    throw InvalidInput("it gives the fields of interlaced pictures apart");
  std::optional<std::int64_t> time;
  if (guint64 size = 0; segment_.format == GST_FORMAT_TIME) {
    const int sign =
        gst_segment_to_stream_time_full(&segment_, GST_FORMAT_TIME, buffer->pts, &size);
    if (sign != 0) time = sign * static_cast<std::int64_t>(size);
  }
  std::optional<std::int64_t> lasts;
  if (GST_BUFFER_DURATION_IS_VALID(buffer) && buffer->duration > 0) lasts = buffer->duration;
  push(Picture{gstreamer::map_buffer(buffer, info_, tags_, std::nullopt), monotonic_seconds(), time,
               lasts, info_.fps_n, info_.fps_d,
               GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_CORRUPTED)});
}

std::string media_type(const GstCaps* caps) {
  const bool has_one = caps != nullptr && gst_caps_get_size(caps) > 0;
  return has_one ? gst_structure_get_name(gst_caps_get_structure(caps, 0)) : "";
}

std::string media_type(GstPad* pad) {
  GstCaps* caps = gst_pad_get_current_caps(pad);
  if (caps == nullptr) caps = gst_pad_query_caps(pad, nullptr);
  std::string type = media_type(caps);
  gst_caps_unref(caps);
  return type;
}

}  // namespace edgert::runner

extern "C" EDGERT_API edgert::runner::OpenWithModule edgert_run_open;

void edgert_run_open(const edgert::runner::ModuleRequest& request,
                     std::unique_ptr<edgert::runner::Driver>& driver) {
  using Kind = edgert::runner::ModuleRequest::Kind;
  if (gst_init_check(nullptr, nullptr, nullptr) == 0) throw edgert::Error("GStreamer cannot start");
  if (request.kind == Kind::kFile) driver = edgert::runner::open_video_file(request);
  if (request.kind == Kind::kCamera) driver = edgert::runner::open_camera(request);
  if (request.kind == Kind::kRtsp) driver = edgert::runner::open_rtsp(request);
}
