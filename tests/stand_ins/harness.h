// What both stand-ins share: settings, counters, injected failures and the record of violations.
//
// Tests drive it through `const char* stand_in_command(const char* verb, const char* rest)`:
//   reset WORDS   starts afresh, as after a power cycle, with these settings
//   set WORDS     changes settings; `fail=NAME` fails that function's next call (with `code=`), and
//                 `fail_at=N` fails the Nth call from now of any function that can fail
//   count NAME    a function's calls, `injected`, or another counter
//   report        the violations so far, and all that has not been released; empty if none
// A new process takes its settings from STAND_IN, and exits with 86 if it has broken a rule.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "words.h"

namespace stand_in {

// Each library defines these two.
void reset_world();
std::string leftovers();

Words& settings();
std::int64_t& counter(const std::string& name);
// False in the build that plays an old release.
bool exports(const char* function);

// Holds the library's lock for one exported function.
class Call {
 public:
  explicit Call(const char* function);

  // True if a test has asked for this call to fail.
  bool fails();
  // Where the real library is silent or undefined, a broken rule fails the test.
  bool require(bool rule, const std::string& otherwise) const;
  // Lets other threads in, as a real device's work does.
  void work_for(std::int64_t milliseconds);

  const std::string name;

 private:
  std::unique_lock<std::mutex> lock_;
};

}  // namespace stand_in
