#include "base/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert::backends {

SharedLibrary SharedLibrary::open(const std::filesystem::path& name) {
  SharedLibrary library;
  // Lazily, as the vendors' own tools do: some releases have symbols that never resolve.
  library.handle_ = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (const char* why = library ? nullptr : dlerror()) library.failure_ = why;
  return library;
}

SharedLibrary SharedLibrary::chosen(const std::filesystem::path& option,
                                    std::string_view option_name, const char* variable,
                                    std::string_view hint) {
  const std::filesystem::path name = option.empty() ? environment(variable) : option.string();
  if (name.empty()) return {};
  // The loader searches its path for a bare name, and would miss a file in the working folder.
  std::error_code ignored;
  const bool is_here = std::filesystem::is_regular_file(name, ignored);
  SharedLibrary library = open(is_here ? std::filesystem::absolute(name) : name);
  if (library) return library;
  throw DeviceUnavailable(concat("cannot load the library that ",
                                 option.empty() ? variable : option_name,
                                 " names: ", library.failure_, hint));
}

std::string SharedLibrary::path() const {
  link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

void* SharedLibrary::symbol(const char* name) const {
  return handle_ == nullptr ? nullptr : dlsym(handle_, name);
}

std::string environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

}  // namespace edgert::backends
