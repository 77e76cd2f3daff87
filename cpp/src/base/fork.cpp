#include "base/fork.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert {
namespace {

// Every other thread's work stands still for this long, so a slow load is not waited out.
constexpr std::chrono::seconds kLongestForkWait{2};

// Both sides poll, since a child could not reuse a condition variable that had waiters.
void nap() { std::this_thread::sleep_for(std::chrono::microseconds(100)); }

enum class Section { kGuarded, kBrief };

// Counts the threads that are in one kind of section, and keeps new ones out during a fork.
template <Section kSection>
class ForkGate {
 public:
  static void enter() noexcept {
    if (depth++ != 0) return;
    ++threads_inside;
    // Another library's fork handler may call edgert on the forking thread.
    while (forks != 0 && !is_forking) {
      --threads_inside;
      while (forks != 0) nap();
      ++threads_inside;
    }
  }

  static void leave() noexcept {
    if (--depth == 0) --threads_inside;
  }

  static void close() noexcept {
    is_forking = true;
    ++forks;
  }

  static bool has_others() noexcept { return threads_inside > own_share(); }

  static void open_in_parent() noexcept {
    is_forking = false;
    --forks;
  }

  static void open_in_child() noexcept {
    is_forking = false;
    forks = 0;
    threads_inside = own_share();
  }

 private:
  static int own_share() noexcept { return depth != 0 ? 1 : 0; }

  static inline std::atomic<int> threads_inside = 0;
  static inline std::atomic<int> forks = 0;  // In progress. Several threads may fork at once.
  static inline thread_local int depth = 0;
  static inline thread_local bool is_forking = false;
};

using GuardedGate = ForkGate<Section::kGuarded>;
using BriefGate = ForkGate<Section::kBrief>;

thread_local bool tired_of_waiting = false;
bool work_was_cut_short = false;  // Written only by a new child, which has one thread.
std::atomic<int> open_devices = 0;

void before_fork() {
  const auto deadline = std::chrono::steady_clock::now() + kLongestForkWait;
  GuardedGate::close();
  tired_of_waiting = GuardedGate::has_others();
  while (tired_of_waiting && std::chrono::steady_clock::now() < deadline) {
    nap();
    tired_of_waiting = GuardedGate::has_others();
  }
  // Only now, because guarded work takes brief locks on its way out.
  BriefGate::close();
  while (BriefGate::has_others()) nap();
}

void after_fork_in_parent() {
  BriefGate::open_in_parent();
  GuardedGate::open_in_parent();
}

[[noreturn]] void flush_and_exit(int status, void* /*unused*/) {
  std::cout.flush();
  std::clog.flush();
  static_cast<void>(std::fflush(nullptr));
  _exit(status);
}

void after_fork_in_child() {
  BriefGate::open_in_child();
  GuardedGate::open_in_child();
  if (tired_of_waiting) work_was_cut_short = true;
  // A device that this child inherits is never really closed, so its own children skip them too.
  if (open_devices != 0) ++open_devices;
  // Handlers run newest first: the child's own, then this one, and so none of the parent's.
  if (work_was_cut_short || open_devices != 0) on_exit(flush_and_exit, nullptr);
}

[[maybe_unused]] const int kForkHandlers =
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

void refuse_if_cut_short() {
  if (!work_was_cut_short) return;
  throw DeviceError(
      concat("fork() came while another thread was loading or running a model, which ",
             "took more than ", kLongestForkWait.count(),
             " s, so no model can be used in this child; spawn the process instead"));
}

}  // namespace

ForkGuard::ForkGuard() {
  refuse_if_cut_short();
  GuardedGate::enter();
}

ForkGuard::ForkGuard(std::nothrow_t /*tag*/) noexcept { GuardedGate::enter(); }

ForkGuard::~ForkGuard() { GuardedGate::leave(); }

bool fork_cut_work_short() noexcept { return work_was_cut_short; }

void GuardedMutex::lock() {
  refuse_if_cut_short();
  GuardedGate::enter();
  mutex_.lock();
}

void GuardedMutex::unlock() noexcept {
  mutex_.unlock();
  GuardedGate::leave();
}

void BriefMutex::lock() {
  BriefGate::enter();
  mutex_.lock();
}

void BriefMutex::unlock() noexcept {
  mutex_.unlock();
  BriefGate::leave();
}

OpenDeviceMark::OpenDeviceMark() noexcept { ++open_devices; }

OpenDeviceMark::~OpenDeviceMark() { --open_devices; }

}  // namespace edgert
