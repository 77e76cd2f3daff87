#pragma once

#include "arguments.h"

namespace edgert::runner {

// Ends the program with status 1, and adds nothing to what the command has printed.
struct ReportedFailure : std::exception {};

Command bench_command();
Command check_command();
Command dms_command();
Command inspect_command();
Command run_command();

}  // namespace edgert::runner
