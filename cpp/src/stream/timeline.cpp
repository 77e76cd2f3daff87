#include "stream/timeline.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cmath>
#include <iomanip>
#include <set>
#include <utility>

#include "base/counts.h"
#include "edgert/trace.h"

namespace edgert {
namespace streaming {
namespace {

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char each : text) {
    const int byte = static_cast<unsigned char>(each);
    if (byte < ' ' || each == '"' || each == '\\') {
      quoted += concat("\\u", std::hex, std::setfill('0'), std::setw(4), byte);
    } else {
      quoted += each;
    }
  }
  return quoted + '"';
}

// Each stream is shown as a process, and times are in microseconds.
void write_event(std::ostream& out, const Timeline::Event& event, long thread) {
  const auto begin = [&](char phase, double time) -> std::ostream& {
    out << R"({"name":)" << json_string(event.name) << R"(,"ph":")" << phase << R"(","pid":)"
        << event.stream->number << R"(,"tid":)" << thread << R"(,"ts":)" << 1e6 * time;
    if (event.frame >= 0) out << R"(,"args":{"frame":)" << event.frame << '}';
    return out;
  };
  if (event.kind == Timeline::Kind::kWork) {
    begin('X', event.start) << R"(,"dur":)" << 1e6 * (event.end - event.start) << '}';
  } else if (event.kind == Timeline::Kind::kMoment) {
    begin('i', event.start) << '}';
  } else {
    const std::string pair =
        concat(R"(,"cat":"wait","id":")", event.stream->number, '.', event.frame, "\"}");
    begin('b', event.start) << pair << ",\n";
    begin('e', event.end) << pair;
  }
}

}  // namespace

void Timeline::add(Event event) {
  if (!std::isfinite(1e6 * event.start) || event.start > event.end) event.start = event.end;
  const long thread = syscall(SYS_gettid);
  const std::lock_guard lock(mutex_);
  if (entries_.size() >= limit_) entries_.pop_front();
  entries_.push_back({std::move(event), thread});
}

std::string Timeline::to_json() const {
  std::unique_lock lock(mutex_);
  const std::deque<Entry> entries = entries_;  // Workers wait for the copy, not for the text.
  lock.unlock();

  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << std::fixed << std::setprecision(3) << R"({"traceEvents":[)";
  std::set<std::int64_t> named;
  for (const auto& [event, thread] : entries) {
    out << (named.empty() ? "\n" : ",\n");
    if (named.insert(event.stream->number).second) {
      out << R"({"name":"process_name","ph":"M","pid":)" << event.stream->number
          << R"(,"tid":0,"ts":0,"args":{"name":)" << json_string(event.stream->name) << "}},\n";
    }
    write_event(out, event, thread);
  }
  out << "\n]}\n";
  return out.str();
}

}  // namespace streaming

Trace::Trace(int max_events)
    : timeline_(std::make_shared<streaming::Timeline>(
          checked_count("trace: max_events", max_events, 10'000'000))) {}

std::string Trace::to_json() const { return timeline_->to_json(); }

}  // namespace edgert
