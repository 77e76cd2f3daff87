#pragma once

namespace edgert::python {

// Passes the core's waiting messages to Python's `logging`. Needs the GIL.
void deliver_log();

}  // namespace edgert::python
