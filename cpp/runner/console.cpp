#include "console.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

#include "edgert/lines.h"
#include "edgert/log.h"
#include "ending.h"
#include "secrets.h"
#include "text.h"

namespace edgert::runner {
namespace {

int results = STDOUT_FILENO;
bool results_go_to_terminal = false;
// Never freed: a vendor's thread may log while the process exits.
const std::vector<std::string>* given_arguments = nullptr;

}  // namespace

void open_console(const std::vector<std::string>& arguments) {
  given_arguments = new std::vector<std::string>(arguments);
  int spare = 0;
  do {
    spare = open("/dev/null", O_RDWR);
  } while (spare >= 0 && spare <= STDERR_FILENO);
  close(spare);
  results = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  results_go_to_terminal = isatty(results) != 0;
  dup2(STDERR_FILENO, STDOUT_FILENO);
  // A write fails in their place, so that drafts are removed and half a line is taken back.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void show_log(int verbosity) {
  set_log_callback([verbosity](LogLevel level, std::string_view message) {
    if (static_cast<int>(level) + verbosity < static_cast<int>(LogLevel::kWarning)) return;
    std::string name(name_of(level));
    name[0] += 'A' - 'a';
    note(text(name, ": ", message));
  });
}

int results_descriptor() { return results; }

void print(std::string_view line) {
  if (write_all(results, text(line, "\n")) > line.size()) return;
  if (errno == EPIPE) throw Signalled(SIGPIPE);
  if (errno == EIO && results_go_to_terminal) return;  // Losing it must not cost a run its files.
  throw std::system_error(errno, std::generic_category(), "cannot write to stdout");
}

void note(std::string_view line) {
  write_all(STDERR_FILENO, without_secrets(text(line, "\n"), *given_arguments));
}

void print_report(const NamedFields& fields, std::string_view for_a_person, bool as_json) {
  as_json ? print(to_json(fields, 2)) : print(for_a_person);
}

std::size_t write_all(int descriptor, std::string_view bytes) {
  std::size_t written = 0;
  while (written < bytes.size()) {
    const ssize_t count = write(descriptor, bytes.data() + written, bytes.size() - written);
    if (count >= 0) {
      written += count;
    } else if (errno == EAGAIN) {
      pollfd full{descriptor, POLLOUT, 0};
      poll(&full, 1, -1);
    } else if (errno != EINTR) {
      break;
    }
  }
  return written;
}

}  // namespace edgert::runner
