// What the driver monitor's two binding files share.
#pragma once

#include "convert.h"
#include "edgert/dms/events.h"

namespace edgert::python {

// `given` is None, a mapping or the path of a TOML file. `keywords` override it.
dms::Thresholds to_thresholds(const py::object& given, const py::dict& keywords);
py::dict thresholds_to_dict(const dms::Thresholds& thresholds);
py::dict signals_to_dict(const dms::Signals& signals);

void bind_dms_events(py::module_& module);

}  // namespace edgert::python
