// Values pickle as dicts of plain, named fields, from their add_fields() where they have one. Users
// keep pickles: a field that is missing keeps its default, one that is unknown is passed over, and
// no name may change its meaning.
#include "convert.h"
#include "edgert/dms/monitor.h"

namespace edgert::python {
namespace {

template <typename Value>
py::dict complete_fields(const Value& value) {
  return to_dict(fields_of(value, Form::kComplete));
}

// Each read() restores one kind of value from what was saved of it.
void read(py::handle saved, Box& box);
void read(py::handle saved, dms::Landmark& point);
void read(py::handle saved, dms::Eye& eye);
void read(py::handle saved, dms::Event& event);

template <typename Value>
void read(py::handle saved, Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    value = from_name<Value>(saved.cast<std::string>());
  } else {
    value = saved.cast<Value>();
  }
}

template <typename Value>
void read(py::handle saved, std::optional<Value>& value) {
  if (!saved.is_none()) read(saved, value.emplace());
}

template <typename Value>
void read(py::handle saved, std::vector<Value>& values) {
  for (const py::handle each : saved) read(each, values.emplace_back());
}

template <typename Value>
void read_field(py::handle fields, const char* name, Value& value) {
  if (fields.contains(name)) read(fields[name], value);
}

// Geometry

void read(py::handle saved, Box& box) {
  const auto [x1, y1, x2, y2] = saved.cast<std::array<double, 4>>();
  box = {x1, y1, x2, y2};
}

py::dict save(const Transform& transform) {
  const auto sides = [](Size size) { return std::pair(size.width, size.height); };
  return py::dict("matrix"_a = transform.matrix(), "tensor_size"_a = sides(transform.tensor_size()),
                  "frame_size"_a = sides(transform.frame_size()));
}

Transform load_transform(const py::dict& fields) {
  const auto size = [&](const char* name) {
    const auto [width, height] = fields[name].cast<std::pair<int, int>>();
    return Size{width, height};
  };
  return {fields["matrix"].cast<std::array<double, 6>>(), size("tensor_size"), size("frame_size")};
}

// Sessions

py::dict save(const TensorInfo& info) {
  py::list names;
  for (const std::string& name : info.dim_names) names.append(to_str(name));
  return py::dict("name"_a = to_str(info.name), "dtype"_a = name_of(info.dtype),
                  "shape"_a = info.shape, "dim_names"_a = names);
}

void read(py::handle saved, TensorInfo& info) {
  read_field(saved, "name", info.name);
  read_field(saved, "dtype", info.dtype);
  read_field(saved, "shape", info.shape);
  read_field(saved, "dim_names", info.dim_names);
  info.dim_names.resize(info.shape.size());
}

py::dict save(const DeviceInfo& device) {
  return py::dict("name"_a = device.name, "available"_a = device.available,
                  "detail"_a = to_str(device.detail));
}

void read(py::handle saved, DeviceInfo& device) {
  read_field(saved, "name", device.name);
  read_field(saved, "available", device.available);
  read_field(saved, "detail", device.detail);
}

// Streams

py::dict save(const StreamStats& stats) { return complete_fields(stats); }

py::dict save(const StageStats& stage) {
  StreamStats alone;
  alone.stages = {stage};
  py::dict fields = save(alone)["stages"][to_str(stage.stage)];
  fields["stage"] = to_str(stage.stage);
  return fields;
}

void read(py::handle saved, StageStats& stage) {
  read_field(saved, "stage", stage.stage);
  read_field(saved, "count", stage.count);
  read_field(saved, "mean_ms", stage.mean_ms);
  read_field(saved, "p50_ms", stage.p50_ms);
  read_field(saved, "p95_ms", stage.p95_ms);
  read_field(saved, "p99_ms", stage.p99_ms);
  read_field(saved, "max_ms", stage.max_ms);
}

void read(py::handle saved, StreamStats& stats) {
  read_field(saved, "submitted", stats.submitted);
  read_field(saved, "processed", stats.processed);
  read_field(saved, "dropped", stats.dropped);
  read_field(saved, "failed", stats.failed);
  read_field(saved, "in_flight", stats.in_flight);
  for (const auto [name, row] : py::dict(saved.attr("get")("stages", py::dict())))
    read(row, stats.stages.emplace_back(StageStats{name.cast<std::string>()}));
}

// Takes the Python object, whose properties convert the value and the error. A kept frame is saved
// too, so that it is refused and not silently lost.
py::dict save_result(const py::object& self) {
  const auto& result = self.cast<const Result&>();
  py::dict fields = complete_fields(result);
  for (const char* name : {"silent", "transform", "frame", result.error ? "error" : "outputs"})
    fields[name] = self.attr(name);
  return fields;
}

void read(py::handle saved, Result& result) {
  read_field(saved, "index", result.index);
  read_field(saved, "dropped", result.dropped);
  read_field(saved, "timestamp", result.timestamp);
  read_field(saved, "latency", result.latency);
  read_field(saved, "silent", result.silent);
  result.transform = saved.attr("get")("transform").cast<std::optional<Transform>>();
  result.frame = saved.attr("get")("frame").cast<std::optional<Frame>>();
  result.value = share(saved.attr("get")("outputs"));
  if (const py::object error = saved.attr("get")("error"); !error.is_none()) {
    py::set_error(py::type::of(error), error);
    result.error = std::make_exception_ptr(PythonError(py::error_already_set()));
  }
}

// The driver monitor

py::dict save(const dms::Event& event) { return complete_fields(event); }

void read(py::handle saved, dms::Event& event) {
  read_field(saved, "kind", event.kind);
  read_field(saved, "start", event.start);
  read_field(saved, "raised", event.raised);
  read_field(saved, "end", event.end);
  read_field(saved, "cause", event.cause);
}

// A line has only the kinds of the active events, and none that ended.
void add_unlogged(Fields& fields, const dms::Assessment& judged) {
  const auto whole = [](const dms::Event& event) { return fields_of(event, Form::kComplete); };
  fields.add("ended_events", list_of(judged.ended, whole));
  fields.add("active_events", list_of(judged.active, whole));
  fields.add("latest_speed_kmh", judged.speed_kmh);  // "speed_kmh" is the frame's own signal.
}

py::dict save(const dms::Assessment& judged) {
  Fields fields(Form::kComplete);
  add_fields(fields, dms::Signals(), judged);
  add_unlogged(fields, judged);
  return to_dict(fields.all());
}

void read(py::handle saved, dms::Assessment& judged) {
  read_field(saved, "eyes", judged.eyes);
  read_field(saved, "openness", judged.openness);
  read_field(saved, "yaw", judged.yaw);
  read_field(saved, "pitch", judged.pitch);
  read_field(saved, "roll", judged.roll);
  read_field(saved, "gaze_yaw", judged.gaze_yaw);
  read_field(saved, "gaze_pitch", judged.gaze_pitch);
  read_field(saved, "away", judged.away);
  read_field(saved, "perclos", judged.perclos);
  read_field(saved, "perclos_valid", judged.perclos_valid);
  read_field(saved, "silent", judged.silent);
  read_field(saved, "alert", judged.alert);
  read_field(saved, "latest_speed_kmh", judged.speed_kmh);
  read_field(saved, "events", judged.events);
  read_field(saved, "ended_events", judged.ended);
  read_field(saved, "active_events", judged.active);
}

void read(py::handle saved, dms::Landmark& point) {
  const auto [x, y, z] = saved.cast<std::array<float, 3>>();
  point = {x, y, z};
}

py::dict save(const dms::Eye& eye) {
  const auto rows = [](const std::vector<dms::Landmark>& points) {
    py::list list;
    for (const auto& [x, y, z] : points) list.append(std::array{x, y, z});
    return list;
  };
  return py::dict("contour"_a = rows(eye.contour), "iris"_a = rows(eye.iris),
                  "aspect_ratio"_a = eye.aspect_ratio);
}

void read(py::handle saved, dms::Eye& eye) {
  read_field(saved, "contour", eye.contour);
  read_field(saved, "iris", eye.iris);
  read_field(saved, "aspect_ratio", eye.aspect_ratio);
}

py::dict save(const dms::State& state) {
  Fields fields(Form::kComplete);
  add_fields(fields, state);
  add_landmark_field(fields, state);
  add_unlogged(fields, state);
  py::dict saved = to_dict(fields.all());
  if (state.left_eye) saved["left_eye"] = save(*state.left_eye);
  if (state.right_eye) saved["right_eye"] = save(*state.right_eye);
  return saved;
}

void read(py::handle saved, dms::State& state) {
  read(saved, static_cast<dms::Assessment&>(state));
  read_field(saved, "face", state.face);
  read_field(saved, "box", state.box);
  read_field(saved, "landmarks", state.landmarks);
  read_field(saved, "left_eye", state.left_eye);
  read_field(saved, "right_eye", state.right_eye);
  read_field(saved, "timestamp", state.signals.timestamp);
  read_field(saved, "face", state.signals.face);
  for (const auto& [name, unused] : fields_of(state.signals, Form::kComplete)) {
    if (name != "timestamp" && name != "face")
      read_field(saved, name.c_str(), dms::find_signal(state.signals, name));
  }
}

template <typename Value>
Value load(const py::dict& fields) {
  Value value;
  read(fields, value);
  return value;
}

template <typename Value, typename Self>
void define_pickle(py::dict (*save_value)(const Self&), Value (*load_value)(const py::dict&)) {
  py::reinterpret_borrow<py::class_<Value>>(py::type::of<Value>())
      .def(py::pickle(save_value, load_value));
}

template <typename... Values>
void define_pickles() {
  (define_pickle<Values, Values>(save, load<Values>), ...);
}

}  // namespace

void bind_pickles() {
  define_pickle<Transform, Transform>(save, load_transform);
  define_pickle(save_result, load<Result>);
  define_pickles<TensorInfo, DeviceInfo, StageStats, StreamStats, dms::Event, dms::Assessment,
                 dms::Eye, dms::State>();
}

}  // namespace edgert::python
