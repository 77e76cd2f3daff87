#include "harness.h"

#include <dlfcn.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

namespace stand_in {
namespace {

struct Harness {
  std::mutex mutex;
  Words settings{std::getenv("STAND_IN") == nullptr ? "" : std::getenv("STAND_IN")};
  std::map<std::string, std::int64_t> counters;
  std::string violations;
  const pid_t process = getpid();
};

Harness& harness() {
  static auto& instance = *new Harness();
  return instance;
}

[[gnu::destructor]] void check_at_exit() {
  if (harness().violations.empty()) return;
  std::fputs(harness().violations.c_str(), stderr);
  _exit(86);
}

std::string obey(const std::string& verb, const std::string& rest) {
  Harness& state = harness();
  if (verb == "count") return std::to_string(counter(rest));
  if (verb == "report") return std::exchange(state.violations, "") + leftovers();
  if (verb == "reset") {
    state.settings = Words();
    state.counters.clear();
    reset_world();
  }
  state.settings.add(rest);
  counter("since set") = 0;
  return "";
}

}  // namespace

Words& settings() { return harness().settings; }

std::int64_t& counter(const std::string& name) { return harness().counters[name]; }

bool exports(const char* function) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&harness), &self);
  return dlsym(dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD), function) != nullptr;
}

Call::Call(const char* function) : name(function), lock_(harness().mutex) {
  ++counter(name);
  require(getpid() == harness().process, "was called in a forked child");
}

bool Call::fails() {
  const bool by_name = settings().text("fail") == name;
  if (!by_name && ++counter("since set") != settings().number("fail_at")) return false;
  if (by_name) settings().remove("fail");
  ++counter("injected");
  return true;
}

bool Call::require(bool rule, const std::string& otherwise) const {
  if (!rule) harness().violations += name + " " + otherwise + "\n";
  return rule;
}

void Call::work_for(std::int64_t milliseconds) {
  lock_.unlock();
  std::this_thread::sleep_for(std::chrono::microseconds(20 + 1000 * milliseconds));
  lock_.lock();
}

}  // namespace stand_in

extern "C" const char* stand_in_command(const char* verb, const char* rest) {
  const std::lock_guard lock(stand_in::harness().mutex);
  static auto& answer = *new std::string();
  answer = stand_in::obey(verb, rest);
  return answer.c_str();
}
