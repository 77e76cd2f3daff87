// edgertinfer: passes video through unchanged, and posts what a task makes of it on the bus.
#include <gst/base/gstbasetransform.h>

#include <array>
#include <cstring>

#include "buffers.h"
#include "byte_stream.h"
#include "edgert/error.h"
#include "edgert/log.h"
#include "runner.h"

GST_DEBUG_CATEGORY_STATIC(edgert_debug);
#define GST_CAT_DEFAULT edgert_debug

namespace edgert::gstreamer {
namespace {

// From start() to stop(). Only the streaming thread uses it.
struct Run {
  Work work;
  std::string policy;
  bool needs_times = false;
  Tags chosen;  // By the properties.
  Tags stated;  // By the stream.
  GstVideoInfo info{};
  std::optional<ByteStream> bytes;  // Unset while each buffer is a frame.
  double due = 0;                   // The next frame's time, by the caps' rate.

  Tags tags() const { return stated.overridden_by(chosen); }
};

struct State {
  std::mutex mutex;  // For `properties` and for changes of `runner`.
  Properties properties;
  std::shared_ptr<Runner>
      runner;         // Made at the first buffer, when the source can say if it is live.
  bool live = false;  // Set with `runner`.
  Run run;
};

struct GstEdgertInfer {
  GstBaseTransform parent;
  State* state;
};

using GstEdgertInferClass = GstBaseTransformClass;

// NOLINTNEXTLINE(performance-no-int-to-ptr, bugprone-casting-through-void)
G_DEFINE_TYPE(GstEdgertInfer, gst_edgert_infer, GST_TYPE_BASE_TRANSFORM)

State& state_of(void* element) { return *static_cast<GstEdgertInfer*>(element)->state; }

GstBaseTransformClass& base_class() {
  return *static_cast<GstBaseTransformClass*>(gst_edgert_infer_parent_class);
}

// No exception may reach GStreamer's C code: it becomes an error on the bus, and false.
template <typename Call>
bool guarded(GstBaseTransform* element, const Call& call) {
  try {
    return call(state_of(element));
  } catch (...) {
    post_exception(GST_ELEMENT(element));
    return false;
  }
}

void set_property(GObject* element, guint /*id*/, const GValue* value, GParamSpec* property) {
  State& state = state_of(element);
  const std::lock_guard lock(state.mutex);
  state.properties.set(property->name, value);
}

void get_property(GObject* element, guint /*id*/, GValue* value, GParamSpec* property) {
  State& state = state_of(element);
  const std::lock_guard lock(state.mutex);
  if (std::strcmp(property->name, "stats") == 0) {
    g_value_take_boxed(value,
                       (state.runner ? state.runner->stats() : stats_message({}, 0)).release());
  } else if (const GValue* held = state.properties.get(property->name)) {
    g_value_copy(held, value);
  } else {
    g_param_value_set_default(property, value);
  }
}

gboolean start(GstBaseTransform* element) {
  return guarded(element, [](State& state) {
    std::unique_lock lock(state.mutex);
    const Properties properties = state.properties;
    lock.unlock();
    state.run.work = load_work(properties);
    state.run.policy = properties.text("policy");
    state.run.needs_times = properties.text("task") == "dms";
    state.run.chosen = chosen_tags(properties);
    return true;
  });
}

gboolean stop(GstBaseTransform* element) {
  State& state = state_of(element);
  state.run = {};
  std::shared_ptr<Runner> runner;  // Ends without the lock: a bus handler may be reading `stats`.
  const std::lock_guard lock(state.mutex);
  runner.swap(state.runner);
  return TRUE;
}

gboolean set_caps(GstBaseTransform* element, GstCaps* caps, GstCaps* /*same*/) {
  Run& run = state_of(element).run;
  run.stated.read_colors(element->sinkpad, caps);
  return gst_video_info_from_caps(&run.info, caps);
}

bool is_live(GstBaseTransform* element) {
  gboolean live = FALSE;
  GstQuery* query = gst_query_new_latency();
  if (gst_pad_peer_query(element->sinkpad, query) != 0)
    gst_query_parse_latency(query, &live, nullptr, nullptr);
  gst_query_unref(query);
  return live != 0;
}

Policy choose_policy(const std::string& name, bool live) {
  if (name != "auto") return from_name<Policy>(name);
  return live ? Policy::kLatest : Policy::kAll;
}

// A live source owes frames only while the pipeline plays.
void watch_silence_in(GstState now, State& state) {
  const std::lock_guard lock(state.mutex);
  if (!state.runner || !state.live) return;
  now == GST_STATE_PLAYING ? state.runner->watch_silence() : state.runner->ignore_silence();
}

GstStateChangeReturn change_state(GstElement* element, GstStateChange change) {
  if (!GST_PAD_IS_EOS(GST_BASE_TRANSFORM_SINK_PAD(element)))
    watch_silence_in(GST_STATE_TRANSITION_NEXT(change), state_of(element));
  return base_class().parent_class.change_state(element, change);
}

std::optional<double> stream_time(const GstSegment& segment, GstClockTime pts) {
  if (segment.format != GST_FORMAT_TIME) return std::nullopt;
  guint64 time = 0;
  const int sign = gst_segment_to_stream_time_full(&segment, GST_FORMAT_TIME, pts, &time);
  if (sign == 0) return std::nullopt;
  return sign * static_cast<double>(time) / GST_SECOND;
}

// A recording's frame that has no time follows the one before, by the caps' rate.
std::optional<double> recorded_time(Run& run, std::optional<double> stated) {
  if (run.info.fps_n > 0) {
    const double time = stated.value_or(run.due);
    run.due = time + static_cast<double>(run.info.fps_d) / run.info.fps_n;
    return time;
  }
  if (stated || !run.needs_times) return stated;
  throw InvalidInput(
      "the task needs the time of each frame, but these buffers have none: give their rate in the "
      "caps, such as framerate=30/1, or set is-live=true on a camera's source");
}

bool submit_chunk(Run& run, Runner& runner, GstBuffer* chunk) {
  run.bytes->add(chunk);
  while (const ByteStream::Buffer frame = run.bytes->next(run.info)) {
    std::optional<double> time;
    if (run.info.fps_n > 0) time = static_cast<double>(GST_BUFFER_PTS(frame.get())) / GST_SECOND;
    if (!runner.submit(frame.get(), run.info, run.tags(), recorded_time(run, time))) return false;
  }
  return true;
}

GstFlowReturn transform_ip(GstBaseTransform* element, GstBuffer* buffer) {
  const bool submitted = guarded(element, [&](State& state) {
    Run& run = state.run;
    if (!state.runner) {
      const bool live = is_live(element);
      auto runner =
          std::make_shared<Runner>(GST_ELEMENT(element), run.work, choose_policy(run.policy, live));
      if (live) runner->watch_silence();
      const std::lock_guard lock(state.mutex);
      state.live = live;
      state.runner = std::move(runner);
    }
    if (run.bytes) return submit_chunk(run, *state.runner, buffer);
    const std::optional<double> time = stream_time(element->segment, GST_BUFFER_PTS(buffer));
    return state.runner->submit(buffer, run.info, run.tags(),
                                state.live ? time : recorded_time(run, time));
  });
  return submitted ? GST_FLOW_OK : GST_FLOW_ERROR;
}

gboolean sink_event(GstBaseTransform* element, GstEvent* event) {
  State& state = state_of(element);
  const GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_STREAM_START) state.run.stated.orientation.reset();
  if (type == GST_EVENT_TAG) {
    GstTagList* tags = nullptr;
    gst_event_parse_tag(event, &tags);
    state.run.stated.read_orientation(tags);
  }
  if (type == GST_EVENT_SEGMENT) {
    const GstSegment* segment = nullptr;
    gst_event_parse_segment(event, &segment);
    state.run.bytes.reset();
    if (ByteStream::arrives_at(element->sinkpad, *segment)) state.run.bytes.emplace();
  }
  if (type == GST_EVENT_EOS && state.run.bytes && state.runner) {
    // A last frame that is cut short counts as failed, like any short buffer.
    if (const ByteStream::Buffer rest = state.run.bytes->rest())
      state.runner->submit(rest.get(), state.run.info, state.run.tags(), std::nullopt);
  }
  // No result may follow the end, or a seek, on the bus.
  if ((type == GST_EVENT_EOS || type == GST_EVENT_FLUSH_STOP) && state.runner) {
    if (type == GST_EVENT_EOS) state.runner->ignore_silence();
    state.runner->drain();
    if (type == GST_EVENT_EOS) state.runner->post_stats();
  }
  return base_class().sink_event(element, event);
}

gboolean query(GstBaseTransform* element, GstPadDirection direction, GstQuery* query) {
  // With either of these, a source that is about to replace its pool asks for its buffers back.
  const GstQueryType type = GST_QUERY_TYPE(query);
  if (direction == GST_PAD_SINK && (type == GST_QUERY_DRAIN || type == GST_QUERY_ALLOCATION)) {
    if (const auto& runner = state_of(element).runner) runner->drain();
  }
  return base_class().query(element, direction, query);
}

// Asks the source for as many more buffers as the stream holds, or a camera could run out.
gboolean propose_allocation(GstBaseTransform* element, GstQuery* decided, GstQuery* query) {
  base_class().propose_allocation(element, decided, query);
  // The query's own caps give the size, as it can come before the element's. A filesrc has none.
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(query, &caps, nullptr);
  GstVideoInfo info;
  if (caps == nullptr || gst_caps_is_fixed(caps) == 0 || gst_video_info_from_caps(&info, caps) == 0)
    return TRUE;
  const guint held = Runner::kWaiting + state_of(element).run.work.task->overlap();
  if (gst_query_get_n_allocation_pools(query) == 0)
    gst_query_add_allocation_pool(query, nullptr, info.size, 1, 0);
  for (guint i = 0; i < gst_query_get_n_allocation_pools(query); ++i) {
    GstBufferPool* pool = nullptr;
    guint size = 0;
    guint least = 0;
    guint most = 0;  // 0: no limit.
    gst_query_parse_nth_allocation_pool(query, i, &pool, &size, &least, &most);
    least = most == 0 ? least + held : std::min(least + held, most);
    gst_query_set_nth_allocation_pool(query, i, pool, size, least, most);
    if (pool != nullptr) gst_object_unref(pool);
  }
  return TRUE;
}

void finalize(GObject* element) {
  delete &state_of(element);
  static_cast<GObjectClass*>(gst_edgert_infer_parent_class)->finalize(element);
}

void gst_edgert_infer_init(GstEdgertInfer* element) {
  element->state = new State();
  gst_base_transform_set_passthrough(&element->parent, TRUE);
}

void gst_edgert_infer_class_init(GstEdgertInferClass* type) {
  GstElementClass* element = &type->parent_class;
  GObjectClass* object = &element->parent_class.parent_class;
  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = finalize;
  install_properties(object);
  element->change_state = change_state;

  gst_element_class_set_static_metadata(
      element, "edgert inference", "Filter/Analyzer/Video",
      "Runs a model or the driver monitor, and posts the results on the bus", "The edgert project");
  GstCaps* caps = supported_caps();
  gst_element_class_add_pad_template(
      element, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
  gst_element_class_add_pad_template(
      element, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
  gst_caps_unref(caps);

  type->passthrough_on_same_caps = TRUE;
  type->start = start;
  type->stop = stop;
  type->set_caps = set_caps;
  type->transform_ip = transform_ip;
  type->sink_event = sink_event;
  type->query = query;
  type->propose_allocation = propose_allocation;
}

gboolean register_plugin(GstPlugin* plugin) {
  GST_DEBUG_CATEGORY_INIT(edgert_debug, "edgert", 0, "edgert's own log");
  set_log_callback([](LogLevel level, std::string_view message) {
    constexpr std::array kLevels{GST_LEVEL_DEBUG, GST_LEVEL_INFO, GST_LEVEL_WARNING,
                                 GST_LEVEL_ERROR};
    GST_CAT_LEVEL_LOG(edgert_debug, kLevels.at(static_cast<std::size_t>(level)), nullptr, "%s",
                      std::string(message).c_str());
  });
  return gst_element_register(plugin, "edgertinfer", GST_RANK_NONE, gst_edgert_infer_get_type());
}

}  // namespace
}  // namespace edgert::gstreamer

// Older releases refuse a plugin whose licence is not in their list.
#if GST_CHECK_VERSION(1, 22, 0)
#define LICENCE "Apache 2.0"
#else
#define LICENCE GST_LICENSE_UNKNOWN
#endif

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, edgert, "Inference for edge cameras",
                  edgert::gstreamer::register_plugin, VERSION, LICENCE, PACKAGE,
                  "Unknown package origin")
