// What is done to every signal alike, by the table in signals.cpp.
#pragma once

#include "edgert/dms/events.h"

namespace edgert::dms {

// Signals are rounded before they are judged, so that a short decimal in a log replays exactly.
void round_off(Signals& signals);

// Leaves unset what is not finite, and what is not read with a face, or without one.
Signals cleaned(Signals signals);

// Every signal but `timestamp` and `face`.
void add_measured_fields(Fields& fields, const Signals& signals, Shown shown);

}  // namespace edgert::dms
