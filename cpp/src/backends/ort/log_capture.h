// ONNX Runtime's statuses are often generic. Why a provider gave up is only in its log.
#pragma once

#include <string>
#include <vector>

namespace edgert::ort {

// ONNX Runtime's log function. All goes to edgert's log at the debug level, since what matters also
// comes back as an error or a warning of ours.
void receive_log(void* user, int level, const char* category, const char* id, const char* location,
                 const char* message) noexcept;

// Keeps the complaints that ONNX Runtime logs on this thread while it lives.
class LogCapture {
 public:
  LogCapture();
  LogCapture(const LogCapture&) = delete;
  LogCapture& operator=(const LogCapture&) = delete;
  ~LogCapture();

  void add(bool is_error, const std::string& message);
  bool has_error() const { return !errors_.empty(); }
  // The first few, errors first, leaving out what `known` already says. Empty if there are none.
  std::string causes(const std::string& known = "") const;

 private:
  LogCapture* outer_;
  std::vector<std::string> errors_;
  std::vector<std::string> warnings_;
};

}  // namespace edgert::ort
