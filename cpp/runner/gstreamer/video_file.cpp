// A video or a picture in a file.
#include <atomic>
#include <list>
#include <mutex>
#include <vector>

#include "damage.h"
#include "edgert/error.h"
#include "graph.h"
#include "text.h"
#include "timeline.h"

namespace edgert::runner {
namespace {

constexpr int kWeightOfDefault = 5'000'000;  // FFmpeg's, in pixels.
constexpr double kSecondsAfterError = 1;     // For the frames that are still on their way.
// Those whose length GStreamer reads, and does not estimate.
constexpr std::string_view kStatingLength =
    "video/quicktime application/x-3gp video/x-matroska video/webm";
constexpr std::string_view kBareStreams = "video/x-h264 video/x-h265";
constexpr std::string_view kJumpingClocks = "video/mpegts video/mpeg video/ogg application/ogg";

struct Track {
  GstPad* pad;
  int width = 0;
  int height = 0;
  int weight = 0;
};

Track track_of(GstPad* pad) {
  Track track{pad};
  if (GstCaps* caps = gst_pad_get_current_caps(pad)) {
    gst_structure_get_int(gst_caps_get_structure(caps, 0), "width", &track.width);
    gst_structure_get_int(gst_caps_get_structure(caps, 0), "height", &track.height);
    gst_caps_unref(caps);
  }
  GstStreamFlags flags = GST_STREAM_FLAG_NONE;
  if (GstEvent* start = gst_pad_get_sticky_event(pad, GST_EVENT_STREAM_START, 0)) {
    gst_event_parse_stream_flags(start, &flags);
    gst_event_unref(start);
  }
  // Matroska's demuxer marks the default track, and MP4's marks the others.
  const int preference = ((flags & GST_STREAM_FLAG_SELECT) != 0 ? 1 : 0) -
                         ((flags & GST_STREAM_FLAG_UNSELECT) != 0 ? 1 : 0);
  track.weight = std::min(track.width, kMaxSide) * std::min(track.height, kMaxSide) +
                 preference * kWeightOfDefault;
  return track;
}

class VideoFile : public Driver {
 public:
  explicit VideoFile(const ModuleRequest& request) : request_(request), graph_(request.end) {}

  void connect() override {
    // It finds a photo's orientation, but most releases rank it too low to be used.
    if (GstPluginFeature* parser = gst_registry_lookup_feature(gst_registry_get(), "jpegparse")) {
      gst_plugin_feature_set_rank(parser, GST_RANK_PRIMARY + 1);
      gst_object_unref(parser);
    }
    GstElement* file = graph_.add("filesrc");
    g_object_set(file, "location", request_.place.c_str(), nullptr);
    GstElement* decoder = graph_.add_decoder();
    gst_element_link(file, decoder);
    GstElement* finder = gst_bin_get_by_name(reinterpret_cast<GstBin*>(decoder), "typefind");
    connect_signal(
        finder, "have-type",
        [](GstElement*, guint, GstCaps* caps, VideoFile* self) { self->type_ = media_type(caps); },
        this);
    gst_object_unref(finder);
    connect_signal(
        decoder, "pad-added",
        [](GstElement*, GstPad* pad, VideoFile* self) { self->pads_.push_back(pad); }, this);
    connect_signal(
        decoder, "no-more-pads",
        [](GstElement*, VideoFile* self) { self->graph_.guarded([&] { self->link_pads(); }); },
        this);
    connect_signal(
        decoder, "element-added",
        [](GstElement*, GstElement* element, VideoFile* self) {
          const std::lock_guard lock(self->mutex_);
          if (GST_IS_VIDEO_DECODER(element)) self->decoders_.emplace_back().watch(element);
        },
        this);
    graph_.play();
  }

  std::optional<Capture> read(double /*deadline*/) override {
    while (true) {
      Arrival arrival = next_arrival();
      if (auto* picture = std::get_if<Picture>(&arrival)) return capture_of(*picture);
      if (const auto* complaint = std::get_if<Complaint>(&arrival)) {
        note(*complaint);
        continue;
      }
      check_end();
      return std::nullopt;
    }
  }

 private:
  // After an error, no end of the stream need come.
  Arrival next_arrival() {
    try {
      return graph_.next(has_failed_ ? monotonic_seconds() + (is_linked_ ? kSecondsAfterError : 0)
                                     : kNever);
    } catch (const Overdue&) {
      return EndOfStream();
    }
  }

  void link_pads() {
    if (is_linked_.exchange(true))
      throw InvalidInput("it goes on with another programme, or other tracks");
    std::vector<Track> tracks;
    for (GstPad* pad : pads_) {
      if (media_type(pad) == "video/x-raw") tracks.push_back(track_of(pad));
    }
    if (tracks.empty()) throw InvalidInput("it has no video stream");
    GstPad* chosen = choose(tracks);
    has_other_tracks_ = pads_.size() > 1;
    for (GstPad* pad : pads_) {
      gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, note_reach, this, nullptr);
      if (pad != chosen) graph_.discard(pad);
    }
    graph_.take_video(chosen);
  }

  GstPad* choose(const std::vector<Track>& tracks) {
    std::string listing;
    std::size_t best = 0;
    for (std::size_t i = 0; i < tracks.size(); ++i) {
      listing += text(i == 0 ? "" : ", ", i, " (", tracks[i].width, "x", tracks[i].height, ")");
      if (tracks[i].weight > tracks[best].weight) best = i;
    }
    if (const std::optional<int> wanted = request_.options.video_track) {
      if (static_cast<std::size_t>(*wanted) < tracks.size()) return tracks[*wanted].pad;
      throw InvalidInput(text("it has no video track ", *wanted, ", only ", listing));
    }
    if (tracks.size() > 1) {
      warning = text(request_.place, " has ", tracks.size(), " video tracks: ", listing,
                     ". Reading track ", best, "; --video-track chooses");
    }
    return tracks[best].pad;
  }

  // Sound may outlast the video, so the file's length is held against all of its tracks.
  static GstPadProbeReturn note_reach(GstPad* pad, GstPadProbeInfo* info, gpointer file) {
    auto& self = *static_cast<VideoFile*>(file);
    const auto* buffer = static_cast<const GstBuffer*>(info->data);
    GstEvent* event = gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0);
    if (event == nullptr) return GST_PAD_PROBE_OK;
    GstSegment segment;
    gst_event_copy_segment(event, &segment);
    gst_event_unref(event);
    if (!GST_BUFFER_PTS_IS_VALID(buffer)) return GST_PAD_PROBE_OK;
    // A track that starts late has that delay in its segment alone.
    const guint64 delay = segment.time > segment.start ? segment.time - segment.start : 0;
    const guint64 lasts = GST_BUFFER_DURATION_IS_VALID(buffer) ? buffer->duration : 0;
    const std::lock_guard lock(self.mutex_);
    self.reach_ = std::max(self.reach_, buffer->pts + delay + lasts);
    return GST_PAD_PROBE_OK;
  }

  Capture capture_of(const Picture& picture) {
    if (count_++ == 0) {
      // GStreamer makes up a rate for a run of pictures.
      if (!begins(type_, "image/") || type_ == "image/gif") fps = picture.fps();
      const bool is_bare = is_among(type_, kBareStreams) || begins(type_, "image/");
      // A clock that may jump starts anywhere, and a file of one track starts with that track.
      const bool jumps = is_among(type_, kJumpingClocks);
      if (!is_bare || fps || type_ == "image/gif")
        timeline_.emplace(jumps, !jumps && has_other_tracks_);
    }
    if (picture.is_corrupt && damage_.empty()) damage_ = "a frame had errors";
    latest_length_ = length_of(picture);
    return {picture.frame, picture.arrived,
            timeline_ ? std::optional(timeline_->place(picture)) : std::nullopt};
  }

  void note(const Complaint& complaint) {
    if (complaint.is_fatal && count_ == 0 && complaint.domain == 0) fail(complaint.words);
    const bool is_damage =
        complaint.domain == GST_STREAM_ERROR &&
        (complaint.code == GST_STREAM_ERROR_DECODE || complaint.code == GST_STREAM_ERROR_DEMUX);
    if ((complaint.is_fatal || is_damage) && damage_.empty())
      damage_ = complaint.words.substr(0, complaint.words.find_last_not_of('.') + 1);
    has_failed_ = has_failed_ || complaint.is_fatal;
  }

  void check_end() {
    if (count_ == 0) {
      fail(text("it is not a video, or it is cut off or damaged",
                damage_.empty() ? "" : " (" + damage_ + ")",
                "; raw frames need their size and pixel format"));
    }
    const std::int64_t stated = is_among(type_, kStatingLength) ? graph_.duration().value_or(0) : 0;
    const std::lock_guard lock(mutex_);
    const auto reach = static_cast<std::int64_t>(reach_);
    if (damage_.empty() && stated - reach > 2 * latest_length_) {
      damage_ = text("it ends after ", tenths(static_cast<double>(reach) / GST_SECOND), " s of ",
                     tenths(static_cast<double>(stated) / GST_SECOND), " s");
    }
    if (damage_.empty() && is_cut_avi(request_.place)) damage_ = "it is shorter than it states";
    // Of several, there is no telling which one decodes the chosen track.
    if (damage_.empty() && decoders_.size() == 1 && decoders_.front().any())
      damage_ = "a frame cannot be decoded";
    if (!damage_.empty())
      fail(text("it is cut off or damaged (", damage_, "); ", count_, " frames were read"));
  }

  [[noreturn]] void fail(const std::string& why) const {
    throw InvalidInput(text("cannot read the video ", request_.place, ": ", why));
  }

  ModuleRequest request_;
  // GStreamer's threads set these before the first picture.
  std::string type_;  // The file's own media type.
  std::vector<GstPad*> pads_;
  bool has_other_tracks_ = false;
  std::atomic<bool> is_linked_{false};

  std::mutex mutex_;  // For the next two.
  std::list<DroppedFrames> decoders_;
  guint64 reach_ = 0;  // The latest time in any track, in nanoseconds.

  std::optional<Timeline> timeline_;  // Unset if the frames have no times.
  std::int64_t count_ = 0;
  std::int64_t latest_length_ = 0;
  std::string damage_;  // The first that was seen.
  bool has_failed_ = false;
  Graph graph_;
};

}  // namespace

std::unique_ptr<Driver> open_video_file(const ModuleRequest& request) {
  return std::make_unique<VideoFile>(request);
}

}  // namespace edgert::runner
