#pragma once

#include "convert.h"

namespace edgert::python {

void bind_lines(py::module_& module);

}  // namespace edgert::python
