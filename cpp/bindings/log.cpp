// The core's log, on its way to logging.getLogger("edgert"). Writers only queue their message. The
// next thread to come back from the core delivers it, or else a short-lived courier thread does.
#include "log.h"

#include <pthread.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "convert.h"

namespace edgert::python {
namespace {

constexpr std::size_t kMostWaiting = 1000;
// Long enough that a caller usually finds its own messages delivered when its call returns.
constexpr std::chrono::milliseconds kCourierDelay{50};

struct Message {
  LogLevel level;
  std::string text;
};

struct Mailbox {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<Message> messages;
  std::size_t lost = 0;
  std::atomic<bool> any = false;
  bool has_courier = false;
  bool closed = false;
};

// Never destroyed, since a worker may still log while the process exits.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): without a few bytes, no module loads.
Mailbox* mailbox = new Mailbox();

void run_courier() {
  Mailbox& box = *mailbox;
  std::unique_lock lock(box.mutex);
  while (!box.changed.wait_for(lock, kCourierDelay, [&] { return box.closed; }) && box.any) {
    lock.unlock();
    {
      const TakeGil gil;
      or_park(deliver_log);
    }
    lock.lock();
  }
  box.has_courier = false;
  box.changed.notify_all();
}

void post(LogLevel level, std::string_view text) {
  Mailbox& box = *mailbox;
  const std::lock_guard lock(box.mutex);
  if (box.closed) return;
  if (box.messages.size() < kMostWaiting) {
    box.messages.push_back({level, std::string(text)});
  } else {
    ++box.lost;
  }
  box.any = true;
  if (box.has_courier) return;
  std::thread(run_courier).detach();
  box.has_courier = true;
}

void close_mailbox() {
  // Taking the GIL back delivers what is left.
  without_gil([] {
    Mailbox& box = *mailbox;
    std::unique_lock lock(box.mutex);
    box.closed = true;
    box.changed.notify_all();
    box.changed.wait_for(lock, std::chrono::seconds(1), [&] { return !box.has_courier; });
  });
}

// A signal's handler may raise inside `logging`. Nothing can be thrown from here, so the
// interpreter raises it as soon as it next runs.
void raise_later(const py::error_already_set& raised) {
  const auto raise = [](void* pointer) {
    const auto exception = py::reinterpret_steal<py::object>(static_cast<PyObject*>(pointer));
    py::set_error(py::type::of(exception), exception);
    return -1;
  };
  Py_AddPendingCall(raise, raised.value().inc_ref().ptr());
}

py::object logger() { return py::module_::import("logging").attr("getLogger")("edgert"); }

}  // namespace

void deliver_log() {
  constexpr std::array kPythonLevels{10, 20, 30, 40};
  Mailbox& box = *mailbox;
  if (!box.any) return;
  std::vector<Message> messages;
  {
    const std::lock_guard lock(box.mutex);
    messages.swap(box.messages);
    if (const std::size_t lost = std::exchange(box.lost, 0); lost != 0) {
      messages.push_back(
          {LogLevel::kWarning, std::to_string(lost) + " messages came too fast and were lost"});
    }
    box.any = false;
  }
  const py::error_scope raised_before;
  for (const auto& [level, text] : messages) {
    try {
      logger().attr("log")(kPythonLevels.at(static_cast<std::size_t>(level)), to_str(text));
    } catch (py::error_already_set& raised) {
      if (raised.matches(PyExc_Exception) || syscall(SYS_gettid) != getpid()) {
        raised.discard_as_unraisable("edgert's log");
      } else {
        raise_later(raised);
      }
    }
  }
}

void bind_log() {
  logger().attr("addHandler")(py::module_::import("logging").attr("NullHandler")());
  py::module_::import("atexit").attr("register")(py::cpp_function(close_mailbox));
  // A child has no courier, and perhaps a mutex that one had locked.
  pthread_atfork(nullptr, nullptr, [] { mailbox = new Mailbox(); });
  set_log_callback(post);
}

}  // namespace edgert::python
