// Vendor libraries are opened at run time and never closed: their threads do not survive dlclose.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace edgert {

// When the loader resolves a library's own references.
enum class Binding {
  kLazy,  // As the vendors' own tools do: some releases have symbols that never resolve.
  kNow,
};

// The ways in which a user can name a library, and the words for when it does not load.
struct LibrarySetting {
  std::string_view option;  // The field of SessionOptions.
  const char* variable;     // In the environment. The option wins.
  std::string_view called;  // "the library"
  std::string_view advice;  // Ends the message.
};

class SharedLibrary {
 public:
  SharedLibrary() = default;
  // `name` is a path, or a bare name for the loader to search. Check the result.
  static SharedLibrary open(const std::filesystem::path& name, Binding binding = Binding::kLazy);
  // The library that `option` names, or else the setting's variable. Not open if neither is set.
  // Throws DeviceUnavailable if it cannot be loaded.
  static SharedLibrary chosen(const std::filesystem::path& option, const LibrarySetting& setting,
                              Binding binding = Binding::kLazy);
  // The path of a library that this process has loaded, by the start of its file's name, or empty.
  static std::string already_loaded(std::string_view name);

  explicit operator bool() const { return handle_ != nullptr; }
  void* handle() const { return handle_; }
  const std::string& failure() const { return failure_; }  // The loader's words.
  std::string path() const;

  // Sets `function` unless it is set already or the library has no such symbol.
  template <typename Function>
  void find(const char* name, Function*& function) const {
    if (function == nullptr) function = reinterpret_cast<Function*>(symbol(name));
  }

 private:
  void* symbol(const char* name) const;

  void* handle_ = nullptr;
  std::string failure_;
};

}  // namespace edgert
