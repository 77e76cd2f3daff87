// edgertinfer: posts what a task makes of each frame on the bus, and attaches it to the buffer.
#include <gst/base/gstbasetransform.h>

#include <array>
#include <cstring>
#include <utility>

#include "buffers.h"
#include "byte_stream.h"
#include "edgert/error.h"
#include "edgert/log.h"
#include "plugin.h"
#include "runner.h"
#include "spare_params.h"

GST_DEBUG_CATEGORY_STATIC(edgert_debug);
#define GST_CAT_DEFAULT edgert_debug

namespace edgert::gstreamer {
namespace {

// From start() to stop(). Only the streaming thread uses it.
struct Run {
  Work work;
  std::string policy;
  Tags chosen;  // By the properties.
  Tags stated;  // By the stream.
  GstVideoInfo info{};
  std::optional<ByteStream> bytes;  // Unset while each buffer is a frame.
  double due = 0;                   // The next frame's time, by the caps' rate.

  Tags tags() const { return stated.overridden_by(chosen); }
};

struct State {
  explicit State(GObjectClass* type) : properties(type) {}

  std::mutex mutex;  // For `properties` and for changes of `runner` and `monitor`.
  Properties properties;
  std::shared_ptr<Runner>
      runner;         // Made at the first buffer, when the source can say if it is live.
  bool live = false;  // Set with `runner`.
  std::shared_ptr<dms::Monitor> monitor;  // That of `run`, for the thread that sets the speed.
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

// Under the state's lock.
void pass_on_speed(State& state) {
  const double kmh = state.properties.number("speed-kmh");
  if (state.monitor) state.monitor->set_speed_kmh(kmh >= 0 ? std::optional(kmh) : std::nullopt);
}

void set_property(GObject* element, guint /*id*/, const GValue* value, GParamSpec* property) {
  State& state = state_of(element);
  const std::lock_guard lock(state.mutex);
  state.properties.set(property->name, value);
  if (std::strcmp(property->name, "speed-kmh") == 0) pass_on_speed(state);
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
    state.run.policy = state.run.work.on_regions ? "all" : properties.text("policy");
    state.run.chosen = chosen_tags(properties);
    lock.lock();
    state.monitor = state.run.work.monitor;
    pass_on_speed(state);
    return true;
  });
}

gboolean stop(GstBaseTransform* element) {
  State& state = state_of(element);
  const Run ended = std::exchange(state.run, {});
  std::shared_ptr<Runner> runner;  // Ends without the lock: a bus handler may be reading `stats`.
  const std::lock_guard lock(state.mutex);
  runner.swap(state.runner);
  state.monitor.reset();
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
  if (stated || !run.work.needs_times) return stated;
  throw InvalidInput(
      "the task needs the time of each frame, but these buffers have none: give their rate in the "
      "caps, such as framerate=30/1, or set is-live=true on a camera's source");
}

bool submit_chunk(Run& run, Runner& runner, GstBuffer* chunk) {
  if (run.work.on_regions)
    throw InvalidInput("regions=true needs a buffer for each frame; put rawvideoparse first");
  run.bytes->add(chunk);
  while (const Buffer frame = run.bytes->next(run.info)) {
    std::optional<double> time;
    if (run.info.fps_n > 0) time = static_cast<double>(GST_BUFFER_PTS(frame.get())) / GST_SECOND;
    if (!runner.submit(frame.get(), run.info, run.tags(), recorded_time(run, time))) return false;
  }
  return true;
}

void start_runner(GstBaseTransform* element, State& state) {
  const bool live = is_live(element);
  auto runner = std::make_shared<Runner>(GST_ELEMENT(element), state.run.work,
                                         choose_policy(state.run.policy, live), live);
  if (live) runner->watch_silence();
  const std::lock_guard lock(state.mutex);
  state.live = live;
  state.runner = std::move(runner);
}

// In place of a transform, since a buffer that waits for its answer leaves on another thread.
GstFlowReturn generate_output(GstBaseTransform* element, GstBuffer** output) {
  *output = nullptr;
  Buffer buffer(std::exchange(element->queued_buf, nullptr));
  if (!buffer) return GST_FLOW_OK;
  const bool submitted = guarded(element, [&](State& state) {
    if (!state.runner) start_runner(element, state);
    Run& run = state.run;
    if (run.bytes) return submit_chunk(run, *state.runner, buffer.get());
    const std::optional<double> stated =
        stream_time(element->segment, GST_BUFFER_PTS(buffer.get()));
    const std::optional<double> time =
        state.live ? stated.value_or(monotonic_seconds()) : recorded_time(run, stated);
    return state.runner->submit_and_annotate(buffer, run.info, run.tags(), time);
  });
  if (!submitted) return GST_FLOW_ERROR;
  *output = buffer.release();
  return *output != nullptr ? GST_FLOW_OK : state_of(element).runner->outlet().take_flow();
}

// Lets the frames that came before an event finish, where their order matters.
void settle_before(GstEvent* event, GstBaseTransform* element, Runner& runner) {
  const GstEventType type = GST_EVENT_TYPE(event);
  const bool breaks_off = type == GST_EVENT_EOS || type == GST_EVENT_FLUSH_STOP ||
                          type == GST_EVENT_CAPS || type == GST_EVENT_STREAM_START;
  if (type == GST_EVENT_EOS) runner.ignore_silence();
  if (breaks_off || (runner.holds_buffers() && GST_EVENT_IS_SERIALIZED(event))) runner.drain();
  if (breaks_off) runner.outlet().forget_latest();
  if (type != GST_EVENT_EOS && type != GST_EVENT_FLUSH_STOP) return;
  // No later buffer can take this back to the source, which is the one to report it otherwise.
  const GstFlowReturn flow = runner.outlet().take_flow();
  if (type != GST_EVENT_EOS) return;
  if (flow < GST_FLOW_EOS) GST_ELEMENT_FLOW_ERROR(element, flow);
  runner.post_stats();
}

gboolean sink_event(GstBaseTransform* element, GstEvent* event) {
  State& state = state_of(element);
  const GstEventType type = GST_EVENT_TYPE(event);
  state.run.stated.follow_orientation(event);
  if (type == GST_EVENT_SEGMENT) {
    const GstSegment* segment = nullptr;
    gst_event_parse_segment(event, &segment);
    state.run.bytes.reset();
    if (ByteStream::arrives_at(element->sinkpad, *segment)) state.run.bytes.emplace();
  }
  if (type == GST_EVENT_EOS && state.run.bytes && state.runner) {
    // A last frame that is cut short counts as failed, like any short buffer.
    if (const Buffer rest = state.run.bytes->rest())
      state.runner->submit(rest.get(), state.run.info, state.run.tags(), std::nullopt);
  }
  // The runner belongs to the streaming thread, which an event that is not serialized bypasses.
  if (GST_EVENT_IS_SERIALIZED(event) && state.runner) settle_before(event, element, *state.runner);
  return base_class().sink_event(element, event);
}

void add_own_latency(State& state, GstQuery* query) {
  const std::lock_guard lock(state.mutex);
  const GstClockTime own = state.runner ? state.runner->outlet().latency() : 0;
  gboolean live = FALSE;
  GstClockTime least = 0;
  GstClockTime most = 0;
  gst_query_parse_latency(query, &live, &least, &most);
  gst_query_set_latency(query, live, least + own,
                        GST_CLOCK_TIME_IS_VALID(most) ? most + own : most);
}

gboolean query(GstBaseTransform* element, GstPadDirection direction, GstQuery* query) {
  // With either of these, a source that is about to replace its pool asks for its buffers back.
  const GstQueryType type = GST_QUERY_TYPE(query);
  if (direction == GST_PAD_SINK && (type == GST_QUERY_DRAIN || type == GST_QUERY_ALLOCATION)) {
    if (const auto& runner = state_of(element).runner) runner->drain();
  }
  // The base class answers from the buffers that it has sent on, which leaves out the held ones.
  if (direction == GST_PAD_SRC && type == GST_QUERY_POSITION &&
      gst_pad_peer_query(element->sinkpad, query) != 0) {
    return TRUE;
  }
  if (base_class().query(element, direction, query) == 0) return FALSE;
  if (direction == GST_PAD_SRC && type == GST_QUERY_LATENCY)
    add_own_latency(state_of(element), query);
  return TRUE;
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
  element->state =
      new State(static_cast<GObjectClass*>(g_type_class_peek(gst_edgert_infer_get_type())));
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
      "Runs a model or the driver monitor, for the bus and for later elements",
      "The edgert project");
  add_pad_templates(element, supported_caps());

  type->passthrough_on_same_caps = TRUE;
  type->start = start;
  type->stop = stop;
  type->set_caps = set_caps;
  type->generate_output = generate_output;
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
  register_spare_params();
  return gst_element_register(plugin, "edgertinfer", GST_RANK_NONE, gst_edgert_infer_get_type());
}

}  // namespace
}  // namespace edgert::gstreamer

EDGERT_PLUGIN(edgert, "Inference for edge cameras", edgert::gstreamer::register_plugin)
