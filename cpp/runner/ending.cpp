#include "ending.h"

#include <sys/eventfd.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <system_error>

namespace edgert::runner {
namespace {

int requested = -1;  // An eventfd that is never read.
std::atomic<int> first_signal{0};
std::atomic<int> first_signal_second{0};

void on_signal(int number) {
  const int error = errno;
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const auto second = static_cast<int>(now.tv_sec);
  if (first_signal == 0) {
    first_signal_second = second;
    first_signal = number;
  } else if (number != SIGHUP && number != SIGALRM && second > first_signal_second + 1) {
    _exit(128 + number);  // Not sooner, since `timeout` and some shells send each signal twice.
  }
  eventfd_write(requested, 1);
  errno = error;
}

void catch_signal(int number) {
  end_descriptor();
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, nullptr);
}

}  // namespace

void end_on_signals() {
  struct sigaction hang_up{};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) catch_signal(SIGHUP);
  catch_signal(SIGINT);
  catch_signal(SIGTERM);
}

void end_after(double seconds) {
  catch_signal(SIGALRM);
  const auto microseconds = std::max<long long>(1, static_cast<long long>(seconds * 1e6));
  itimerval timer{};
  timer.it_value.tv_sec = static_cast<time_t>(microseconds / 1000000);
  timer.it_value.tv_usec = static_cast<suseconds_t>(microseconds % 1000000);
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void request_end() { eventfd_write(requested, 1); }

int end_descriptor() {
  if (requested < 0) requested = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (requested < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  return requested;
}

void throw_if_signalled() {
  if (const int number = first_signal) throw Signalled(number);
}

}  // namespace edgert::runner
