// The process's streams: results alone on stdout; the log, notes and vendors' chatter on stderr.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "edgert/fields.h"

namespace edgert::runner {

// Fills closed descriptors, and moves stdout to one of its own, since vendor libraries print from
// C. No note will repeat a password among `arguments`.
void open_console(const std::vector<std::string>& arguments);
// Shows the log from warnings on. 1 adds information, and 2 all the rest.
void show_log(int verbosity);
int results_descriptor();

// These add the line's end. print() throws Signalled if its reader has gone.
void print(std::string_view line);
void note(std::string_view line);
// `fields` as JSON, or else `for_a_person`.
void print_report(const NamedFields& fields, std::string_view for_a_person, bool as_json);

// Returns how much was written. If that is not all, errno says why.
std::size_t write_all(int descriptor, std::string_view bytes);

}  // namespace edgert::runner
