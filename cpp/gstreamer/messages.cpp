#include "messages.h"

namespace edgert::gstreamer {
namespace {

template <typename Store, typename Value>
GValue make_value(GType type, const Store& store, Value value) {
  GValue held = G_VALUE_INIT;
  g_value_init(&held, type);
  store(&held, value);
  return held;
}

template <typename Item, typename Field>
std::vector<Field> column(const std::vector<Item>& items, Field Item::* field) {
  std::vector<Field> values;
  values.reserve(items.size());
  for (const Item& item : items) values.push_back(item.*field);
  return values;
}

}  // namespace

GValue Message::to_value(bool value) {
  return make_value(G_TYPE_BOOLEAN, g_value_set_boolean, value);
}
GValue Message::to_value(int value) { return make_value(G_TYPE_INT, g_value_set_int, value); }
GValue Message::to_value(std::int64_t value) {
  return make_value(G_TYPE_INT64, g_value_set_int64, value);
}
GValue Message::to_value(std::uint64_t value) {
  return make_value(G_TYPE_UINT64, g_value_set_uint64, value);
}
GValue Message::to_value(double value) {
  return make_value(G_TYPE_DOUBLE, g_value_set_double, value);
}
GValue Message::to_value(const Box& box) {
  return to_value(std::vector{box.x1, box.y1, box.x2, box.y2});
}

GValue Message::to_value(std::string_view text) {
  return make_value(G_TYPE_STRING, g_value_take_string,
                    g_utf8_make_valid(std::string(text).c_str(), -1));
}

GValue Message::to_value(const Tensor& tensor) {
  const auto release = [](gpointer held) { delete static_cast<Tensor*>(held); };
  GstBuffer* buffer =
      tensor.bytes() == 0
          ? gst_buffer_new()
          : gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, tensor.data(), tensor.bytes(), 0,
                                        tensor.bytes(), new Tensor(tensor), release);
  return make_value(GST_TYPE_BUFFER, g_value_take_boxed, buffer);
}

Message describe_result(const Result& result, GstClockTime pts) {
  Message message("edgert");
  message.set("index", result.index);
  message.set("dropped", result.dropped);
  message.set("pts", pts);
  message.set("timestamp", result.timestamp);
  message.set("latency", result.latency);
  return message;
}

void add_classes(Message& message, const std::vector<ClassScore>& classes) {
  message.set("classes", column(classes, &ClassScore::index));
  message.set("scores", column(classes, &ClassScore::score));
}

void add_boxes(Message& message, const std::vector<Detection>& detections) {
  message.set("classes", column(detections, &Detection::index));
  message.set("scores", column(detections, &Detection::score));
  message.set("boxes", column(detections, &Detection::box));
}

void add_mask(Message& message, const Tensor& mask) {
  message.set("width", static_cast<int>(mask.shape()[1]));
  message.set("height", static_cast<int>(mask.shape()[0]));
  message.set("mask", mask);
}

void add_tensors(Message& message, const NamedTensors& outputs) {
  std::vector<std::string_view> types;
  std::vector<Shape> shapes;
  for (const NamedTensor& output : outputs) {
    types.push_back(name_of(output.tensor.dtype()));
    shapes.push_back(output.tensor.shape());
  }
  message.set("names", column(outputs, &NamedTensor::name));
  message.set("dtypes", types);
  message.set("shapes", shapes);
  message.set("tensors", column(outputs, &NamedTensor::tensor));
}

void add_driver(Message& message, const dms::State& state) {
  message.set("face", state.face);
  message.set("box", state.box);
  message.set("eyes", name_of(state.eyes));
  message.set("openness", state.openness);
  message.set("yaw", state.yaw);
  message.set("pitch", state.pitch);
  message.set("roll", state.roll);
  message.set("gaze-yaw", state.gaze_yaw);
  message.set("gaze-pitch", state.gaze_pitch);
  message.set("away", state.away);
  message.set("perclos", state.perclos);
  std::vector<std::string_view> active;
  active.reserve(state.active.size());
  for (const dms::Event& event : state.active) active.push_back(name_of(event.kind));
  message.set("active", active);
}

Message describe_event(const char* name, const dms::Event& event) {
  Message message(name);
  message.set("kind", name_of(event.kind));
  message.set("start", event.start);
  message.set("raised", event.raised);
  message.set("end", event.end);
  if (event.cause) message.set("cause", name_of(*event.cause));
  return message;
}

Message describe_stats(const StreamStats& stats, std::int64_t unreadable) {
  Message message("edgert-stats");
  message.set("submitted", stats.submitted + unreadable);
  message.set("processed", stats.processed);
  message.set("dropped", stats.dropped);
  message.set("failed", stats.failed + unreadable);
  message.set("in-flight", stats.in_flight);
  message.set("stages", column(stats.stages, &StageStats::stage));
  message.set("mean-ms", column(stats.stages, &StageStats::mean_ms));
  message.set("p50-ms", column(stats.stages, &StageStats::p50_ms));
  message.set("p95-ms", column(stats.stages, &StageStats::p95_ms));
  message.set("p99-ms", column(stats.stages, &StageStats::p99_ms));
  message.set("max-ms", column(stats.stages, &StageStats::max_ms));
  return message;
}

}  // namespace edgert::gstreamer
