#include "dms.h"
#include "edgert/dms/speed_log.h"

namespace edgert::python {
namespace {

using dms::Assessment;
using dms::Event;
using dms::EventDetector;
using dms::Signals;

std::optional<double> to_number(const std::string& name, py::handle value) {
  if (value.is_none()) return std::nullopt;
  py::detail::make_caster<double> number;
  if (!py::isinstance<py::bool_>(value) && number.load(value, /*convert=*/true))
    return double{number};
  throw InvalidInput(name + " is " + type_name(value) + ", but a number is needed");
}

Assessment update(EventDetector& detector, double timestamp, bool face, const py::kwargs& given) {
  Signals signals;
  signals.timestamp = timestamp;
  signals.face = face;
  for (const auto [key, value] : given) {
    const std::string name = py::str(key);
    std::optional<double>& signal = dms::find_signal(signals, name);
    signal = to_number(name, value);
  }
  return detector.update(signals);
}

Assessment update_silence(EventDetector& detector, double timestamp, const py::object& speed_kmh,
                          const py::object& speed_age) {
  Signals signals;
  signals.timestamp = timestamp;
  signals.speed_kmh = to_number("speed_kmh", speed_kmh);
  signals.speed_age = to_number("speed_age", speed_age);
  return detector.update_silence(signals);
}

py::dict speed_signals(const dms::SpeedLog& log, double timestamp) {
  Signals signals;
  signals.timestamp = timestamp;
  log.fill(signals);
  return py::dict("speed_kmh"_a = signals.speed_kmh, "speed_age"_a = signals.speed_age);
}

py::object cause_of(const Event& event) {
  return event.cause ? py::object(to_str(name_of(*event.cause))) : py::none();
}

py::dict event_to_dict(const Event& event) { return to_dict(fields_of(event, Form::kLine)); }

py::dict assessment_fields(const Assessment& judged) {
  Fields fields(Form::kLine);
  add_fields(fields, Signals(), judged);
  return to_dict(fields.all());
}

}  // namespace

dms::Thresholds to_thresholds(const py::object& given, const py::dict& keywords) {
  py::dict values;
  if (py::hasattr(given, "keys")) {
    values.attr("update")(given);
  } else if (!given.is_none()) {
    values = py::module_::import("edgert._native.thresholds").attr("read_thresholds")(given);
  }
  values.attr("update")(keywords);
  dms::Thresholds thresholds;
  for (const auto [key, value] : values) {
    const std::string name = py::str(key);
    thresholds.set(name, to_number(name, value));
  }
  return thresholds;
}

py::dict thresholds_to_dict(const dms::Thresholds& thresholds) {
  py::dict values;
  for (const auto& [name, value] : thresholds.values()) values[to_str(name)] = value;
  return values;
}

py::dict signals_to_dict(const Signals& signals) {
  return to_dict(fields_of(signals, Form::kLine));
}

void bind_dms_events(py::module_& module) {
  module.attr("_SIGNALS") = py::tuple(signals_to_dict({}));

  py::class_<Event>(module, "Event", py::is_final(),
                    "A threshold that was crossed. `end` is None while it lasts.")
      .def_property_readonly("kind", [](const Event& event) { return name_of(event.kind); })
      .def_readonly("start", &Event::start)
      .def_readonly("raised", &Event::raised)
      .def_readonly("end", &Event::end)
      .def_property_readonly("cause", cause_of)
      .def("to_dict", event_to_dict, "As a line of `edgert dms --events` has it.")
      .def("__repr__", [](const Event& event) {
        return py::str("<Event {} start={} raised={} end={}>")
            .format(name_of(event.kind), event.start, event.raised, event.end);
      });

  // The lists are copied, so that an event that is kept does not keep its frame's points alive.
  py::class_<Assessment>(module, "Assessment", "What the signals so far say about one frame.")
      .def_property_readonly("eyes", [](const Assessment& self) { return name_of(self.eyes); })
      .def_readonly("openness", &Assessment::openness)
      .def_readonly("yaw", &Assessment::yaw)
      .def_readonly("pitch", &Assessment::pitch)
      .def_readonly("roll", &Assessment::roll)
      .def_readonly("gaze_yaw", &Assessment::gaze_yaw)
      .def_readonly("gaze_pitch", &Assessment::gaze_pitch)
      .def_readonly("away", &Assessment::away)
      .def_readonly("perclos", &Assessment::perclos)
      .def_readonly("perclos_valid", &Assessment::perclos_valid)
      .def_readonly("alert", &Assessment::alert)
      .def_readonly("speed_kmh", &Assessment::speed_kmh)
      .def_readonly("silent", &Assessment::silent)
      .def_property_readonly("events", [](const Assessment& self) { return self.events; })
      .def_property_readonly("ended", [](const Assessment& self) { return self.ended; })
      .def_property_readonly("active", [](const Assessment& self) { return self.active; })
      .def("__repr__", [](const Assessment& self) {
        return py::str("<Assessment eyes={} openness={} active={}>")
            .format(name_of(self.eyes), self.openness, self.active);
      });

  module.def("_assessment_fields", assessment_fields, "judged"_a,
             "The fields of a JSON line, with no signal measured.");

  py::class_<dms::SpeedLog>(module, "_SpeedLog", py::is_final(), "A CSV file of time and km/h.")
      .def(py::init<const std::filesystem::path&>(), "path"_a, py::call_guard<ReleaseGil>())
      .def("signals_at", speed_signals, "timestamp"_a);

  py::class_<EventDetector>(module, "EventDetector", py::is_final(),
                            "Turns each frame's signals into events. `thresholds` is a mapping or "
                            "a TOML file, and keywords override it.")
      .def(py::init([](const py::object& thresholds, const py::kwargs& keywords) {
             return EventDetector(to_thresholds(thresholds, keywords));
           }),
           "thresholds"_a = py::none())
      .def_property_readonly(
          "thresholds",
          [](const EventDetector& self) { return thresholds_to_dict(self.thresholds()); })
      .def("update", update, "timestamp"_a, py::kw_only(), "face"_a = true,
           "Takes one frame's signals as keywords. What is left out was not measured.")
      .def("update_silence", update_silence, "timestamp"_a, py::kw_only(),
           "speed_kmh"_a = py::none(), "speed_age"_a = py::none(),
           "Says that no frame has come by this time.")
      .def("reset", &EventDetector::reset, "Forgets everything, as for another driver.");
}

}  // namespace edgert::python
