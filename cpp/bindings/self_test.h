#pragma once

#include "convert.h"

namespace edgert::python {

void bind_self_test(py::module_& module);

}  // namespace edgert::python
