// edgert-run: the commands of `edgert` that a board needs, without Python.
#include <algorithm>
#include <new>

#include "commands.h"
#include "console.h"
#include "edgert/backends.h"
#include "edgert/error.h"
#include "edgert/lines.h"
#include "edgert/version.h"
#include "ending.h"
#include "sources/driver.h"
#include "text.h"

namespace edgert::runner {
namespace {

constexpr const char* kUsage = "Usage: edgert-run [-v] COMMAND [ARGS]...";

bool asks_for_help(const std::string& word) { return word == "-h" || word == "--help"; }

std::string overview(const std::vector<Command>& commands) {
  std::vector<FieldList> rows;
  rows.reserve(commands.size());
  for (const Command& command : commands) rows.push_back({"", command.name, command.summary});
  return text(kUsage, "\n\n  An inference runtime for edge cameras, without Python.\n\nOptions:\n",
              "  --version      Show the version.\n",
              "  -v, --verbose  Show the log; twice adds the vendors' own.\n",
              "  -h, --help     Show this, or after a command its flags.\n\nCommands:\n",
              table_text(rows));
}

// `usage` becomes that of the command, once it is known.
void dispatch(const std::vector<std::string>& words, std::string& usage) {
  const std::vector<Command> commands{bench_command(), check_command(), dms_command(),
                                      inspect_command(), run_command()};
  auto word = words.begin();
  int verbosity = 0;
  for (; word != words.end() && is_among(*word, "-v -vv --verbose"); ++word)
    verbosity += *word == "-vv" ? 2 : 1;
  show_log(verbosity);
  if (word == words.end()) throw UsageError("Missing command; --help lists them.");
  if (asks_for_help(*word)) return print(overview(commands));
  if (*word == "--version") return print(text("edgert-run, version ", version()));
  for (const Command& command : commands) {
    if (command.name != *word) continue;
    usage = command.usage();
    const std::vector<std::string> rest(word + 1, words.end());
    if (std::any_of(rest.begin(), std::find(rest.begin(), rest.end(), "--"), asks_for_help))
      return print(command.help());
    try {
      return command.run(Arguments(command, rest));
    } catch (const Interrupted&) {
      throw_if_signalled();
      throw;
    }
  }
  throw UsageError(text("No such command '", *word, "'; --help lists them."));
}

int status_of_command(const std::vector<std::string>& words) {
  std::string usage = kUsage;
  try {
    dispatch(words, usage);
    return 0;
  } catch (const UsageError& error) {
    note(text(usage, "\n\nError: ", error.what()));
    return 2;
  } catch (const Signalled& signalled) {
    return 128 + signalled.number;
  } catch (const ReportedFailure&) {
    return 1;
  } catch (const std::bad_alloc&) {
    note("Error: out of memory");
  } catch (...) {
    note("Error: " + message_of(std::current_exception()));
  }
  return 1;
}

}  // namespace
}  // namespace edgert::runner

// NOLINTNEXTLINE(bugprone-exception-escape): only if there is no memory for a message.
int main(int count, char** given) {
  const std::vector<std::string> words(given + std::min(count, 1), given + count);
  edgert::runner::open_console(words);
  const int status = edgert::runner::status_of_command(words);
  edgert::shutdown_devices();
  return status;
}
