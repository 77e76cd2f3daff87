#include "backends/ort/log_capture.h"

#include <algorithm>
#include <array>
#include <utility>

#include "backends/ort/slots.h"
#include "base/text.h"
#include "edgert/log.h"

namespace edgert::ort {
namespace {

constexpr std::size_t kMostCauses = 3;
constexpr std::size_t kLongestCause = 600;

thread_local LogCapture* current = nullptr;

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Providers also warn, on every load, of features that nobody asked for.
bool is_complaint(std::string_view warning) {
  constexpr std::array kSigns{"failed", "Failed", "nsupported", "not support", "No graph will run"};
  return std::any_of(kSigns.begin(), kSigns.end(),
                     [&](const char* sign) { return contains(warning, sign); });
}

}  // namespace

void receive_log(void* /*user*/, int level, const char* /*category*/, const char* /*id*/,
                 const char* /*location*/, const char* message) noexcept {
  try {
    const std::string text(trimmed(message == nullptr ? "" : message));
    if (current != nullptr && level >= kLogWarning) current->add(level >= kLogError, text);
    write_log(LogLevel::kDebug, concat("ONNX Runtime: ", text));
  } catch (...) {  // NOLINT(bugprone-empty-catch): nothing may be thrown into ONNX Runtime.
  }
}

LogCapture::LogCapture() : outer_(std::exchange(current, this)) {}
LogCapture::~LogCapture() { current = outer_; }

void LogCapture::add(bool is_error, const std::string& message) {
  std::vector<std::string>& kept = is_error ? errors_ : warnings_;
  if (kept.size() == kMostCauses || !(is_error || is_complaint(message))) return;
  // Each layer that a failure passes through logs it again, with a prefix of its own.
  const auto repeats = [&](const std::string& earlier) { return contains(message, earlier); };
  if (std::none_of(kept.begin(), kept.end(), repeats)) kept.push_back(message);
}

std::string LogCapture::causes(const std::string& known) const {
  std::vector<std::string> fresh;
  for (const auto* messages : {&errors_, &warnings_}) {
    for (const std::string& message : *messages) {
      const bool is_known =
          !known.empty() && (contains(known, message) || contains(message, known));
      if (!is_known && fresh.size() < kMostCauses) fresh.push_back(message);
    }
  }
  return join(fresh, "; ", [](const std::string& cause) {
    return cause.size() > kLongestCause ? cause.substr(0, kLongestCause) + "..." : cause;
  });
}

}  // namespace edgert::ort
