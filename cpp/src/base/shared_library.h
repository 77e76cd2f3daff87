// Vendor libraries are opened at run time and never closed: their threads do not survive dlclose.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace edgert::backends {

class SharedLibrary {
 public:
  SharedLibrary() = default;
  // `name` is a path, or a bare name for the loader to search. Check the result.
  static SharedLibrary open(const std::filesystem::path& name);
  // The library that `option` names, or else the environment's `variable`. Not open if neither is
  // set. Throws DeviceUnavailable, ending with `hint`, if it cannot be loaded.
  static SharedLibrary chosen(const std::filesystem::path& option, std::string_view option_name,
                              const char* variable, std::string_view hint);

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

// Empty if the variable is not set.
std::string environment(const char* variable);

}  // namespace edgert::backends
