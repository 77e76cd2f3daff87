#include <cmath>

#include "convert.h"

namespace edgert::python {
namespace {

Doubles to_numbers(const char* name, const py::object& given, py::ssize_t axes) {
  Doubles numbers = Doubles::ensure(given);
  if (numbers && (numbers.ndim() == axes || numbers.size() == 0)) return numbers;
  throw InvalidInput(std::string("tracker: ") + name + " is " +
                     (numbers && numbers.ndim() > 0 ? describe(numbers) : type_name(given)) +
                     ", but numbers of shape " + (axes == 1 ? "(N,)" : "(N, 4)") + " are needed");
}

std::vector<int> to_class_numbers(const Doubles& numbers, std::size_t boxes) {
  std::vector<int> classes;
  for (const double* at = numbers.data(); at != numbers.data() + numbers.size(); ++at) {
    if (*at != std::floor(*at) || std::abs(*at) > std::numeric_limits<int>::max()) {
      throw InvalidInput("tracker: a class is " + std::string(py::str(py::float_(*at))) +
                         "; it must be a whole number of 32 bits");
    }
    classes.push_back(static_cast<int>(*at));
  }
  if (classes.empty() && boxes > 0)
    throw InvalidInput("tracker: classes is empty; give one for each box, or None");
  return classes;
}

// It keeps the GIL, which is all that guards a tracker that threads share.
py::array_t<std::int64_t> track(Tracker& tracker, const py::object& boxes, const py::object& scores,
                                const py::object& classes, double timestamp) {
  const std::vector<Box> corners = to_boxes(to_numbers("boxes", boxes, 2));
  const Doubles numbers = to_numbers("scores", scores, 1);
  const std::vector<std::int64_t> ids = tracker.update(
      corners, std::vector<float>(numbers.data(), numbers.data() + numbers.size()),
      classes.is_none() ? std::vector<int>()
                        : to_class_numbers(to_numbers("classes", classes, 1), corners.size()),
      timestamp);
  return py::array_t<std::int64_t>(static_cast<py::ssize_t>(ids.size()), ids.data());
}

}  // namespace

void bind_tracker(py::module_& module) {
  const TrackerOptions defaults;
  py::class_<Tracker> type(module, "Tracker", py::is_final(),
                           "Gives each of one camera's objects an id that lasts.");
  type.def(py::init([](double start_score, double confident_score, double max_gap, Int max_tracks) {
             return Tracker({start_score, confident_score, max_gap, max_tracks});
           }),
           py::kw_only(), "start_score"_a = defaults.start_score,
           "confident_score"_a = defaults.confident_score, "max_gap"_a = defaults.max_gap,
           "max_tracks"_a = defaults.max_tracks)
      .def("update", track, "boxes"_a, "scores"_a, "classes"_a = py::none(), py::kw_only(),
           "timestamp"_a, "An id for each of one frame's boxes; -1 while it is unconfirmed.")
      .def("reset", &Tracker::reset, "Ends every track.")
      .def_property_readonly("size", &Tracker::size)
      .def("__copy__", [](const Tracker& tracker) { return tracker; })
      .def("__deepcopy__", [](const Tracker& tracker, const py::dict& /*memo*/) { return tracker; })
      .def("__repr__",
           [](const Tracker& tracker) {
             return "<Tracker of " + std::to_string(tracker.size()) + " tracks>";
           })
      .def(py::pickle(
          [](const Tracker& tracker) {
            const TrackerOptions& options = tracker.options();
            return py::dict("start_score"_a = options.start_score,
                            "confident_score"_a = options.confident_score,
                            "max_gap"_a = options.max_gap, "max_tracks"_a = options.max_tracks);
          },
          [](const py::dict& options) {
            return py::type::of<Tracker>()(**options).cast<Tracker>();
          }));
}

}  // namespace edgert::python
