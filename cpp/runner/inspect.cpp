// `edgert-run inspect`.
#include "commands.h"
#include "console.h"
#include "edgert/lines.h"
#include "model_flags.h"

namespace edgert::runner {
namespace {

void inspect_model(const Arguments& arguments) {
  const Inspection found = inspect(*arguments.operand(0), session_options(arguments));
  if (!found.caveat.empty()) note(found.caveat);
  print_report(found.fields, found.text, arguments.has("--json"));
}

}  // namespace

Command inspect_command() {
  return {"inspect",       "MODEL", "Show what a model needs, gives and carries.",
          session_flags(), "",      inspect_model};
}

}  // namespace edgert::runner
