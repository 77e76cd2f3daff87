// The request to end, which a signal makes, and every wait of a source watches for.
#pragma once

#include <exception>

namespace edgert::runner {

// Ends the program with status 128 plus the number, once unwinding has removed any draft.
struct Signalled : std::exception {
  explicit Signalled(int given) : number(given) {}
  int number;
};

// From now on SIGINT, SIGTERM and SIGHUP request the end, though a hang-up does not under `nohup`.
// If one comes again two seconds later, the process ends at once.
void end_on_signals();
void end_after(double seconds);
void request_end();  // After end_on_signals().

// Readable from the request on.
int end_descriptor();
// Throws Signalled if a signal made the request.
void throw_if_signalled();

}  // namespace edgert::runner
