// `edgert-run check`.
#include "commands.h"
#include "console.h"
#include "edgert/self_test.h"
#include "model_flags.h"

namespace edgert::runner {
namespace {

void check_model(const Arguments& arguments) {
  ModelOptions options = model_options(arguments);
  options.self_test = false;
  const SelfTestReport report =
      run_self_test(Model(*arguments.operand(0), options, session_options(arguments)));
  print_report(fields_of(report, Form::kLine), to_string(report), arguments.has("--json"));
  if (!report.passed()) throw ReportedFailure();
}

}  // namespace

Command check_command() {
  return {"check",
          "MODEL",
          "Run a model's self-test on a device. The status is 1 if it fails.",
          recipe_flags() + session_flags(),
          "",
          check_model};
}

}  // namespace edgert::runner
