#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>

#include "backends/ascend/api.h"
#include "base/shared_library.h"
#include "edgert/error.h"
#include "edgert/log.h"
#include "edgert/process.h"

namespace edgert::ascend {

// One loaded and initialised copy of ACL. It stays so when the last session closes, since older
// releases can be initialised only once.
class Runtime : public Api {
 public:
  // `library` may be empty. Throws DeviceUnavailable, saying what was tried.
  static const Runtime& start(const std::filesystem::path& library);
  // Finalises the copies that no other library had initialised first. No session may be open.
  static void finalise_all() noexcept;

  // No call into ACL works in a forked child.
  bool forked() const;
  std::uint32_t device_count() const;
  std::string chip() const;  // Of device 0. May be empty.
  std::string describe() const;

  // "aclmdlExecute failed with 507011: ...". Call it straight after the failure, on its thread.
  std::string failure(const char* function, const std::string& how) const;
  // Clears the text of a failure that was expected, or it would lead the next one's.
  void forget_failure() const;

  // Calls a function that returns a status. Returns why it failed, or nothing.
  template <typename Signature, typename... Arguments>
  std::string attempt(const Function<Signature>& function, Arguments... arguments) const {
    const int code = function.call(arguments...);
    return code == 0 ? "" : failure(function.name, "with " + std::to_string(code));
  }

  template <typename Failure = ModelError, typename Signature, typename... Arguments>
  void check(const Function<Signature>& function, Arguments... arguments) const {
    if (std::string why = attempt(function, arguments...); !why.empty()) throw Failure(why);
  }

  // For tearing down, where there is nobody to throw to.
  template <typename Signature, typename... Arguments>
  void release(const Function<Signature>& function, Arguments... arguments) const {
    if (const std::string why = attempt(function, arguments...); !why.empty())
      write_log(LogLevel::kWarning, why);
  }

  // Calls a function that returns null when it fails.
  template <typename Signature, typename... Arguments>
  auto fetch(const Function<Signature>& function, Arguments... arguments) const {
    auto* result = function.call(arguments...);
    if (result == nullptr) throw ModelError(failure(function.name, "and returned null"));
    return result;
  }

 private:
  Runtime(const SharedLibrary& first, const SharedLibrary& second);
  void initialise();

  std::string path_;
  // The process that initialised it. Unset before that, and once it is finalised.
  // Aligned to its size, or Clang would need libatomic.
  struct alignas(8) Process : std::optional<ForkDetector> {};
  std::atomic<Process> process_{Process{}};
  bool ours_ = false;
};

}  // namespace edgert::ascend
