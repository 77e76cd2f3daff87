#include "base/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/process.h"

namespace edgert {

SharedLibrary SharedLibrary::open(const std::filesystem::path& name, Binding binding) {
  SharedLibrary library;
  library.handle_ =
      dlopen(name.c_str(), (binding == Binding::kLazy ? RTLD_LAZY : RTLD_NOW) | RTLD_LOCAL);
  if (const char* why = library ? nullptr : dlerror()) library.failure_ = why;
  return library;
}

SharedLibrary SharedLibrary::chosen(const std::filesystem::path& option,
                                    const LibrarySetting& setting, Binding binding) {
  const std::filesystem::path name =
      option.empty() ? environment(setting.variable) : option.string();
  if (name.empty()) return {};
  // The loader searches its path for a bare name, and would miss a file in the working folder.
  std::error_code ignored;
  const bool is_here = std::filesystem::is_regular_file(name, ignored);
  SharedLibrary library = open(is_here ? std::filesystem::absolute(name) : name, binding);
  if (library) return library;
  throw DeviceUnavailable(concat("cannot load ", setting.called, " that ",
                                 option.empty() ? setting.variable : setting.option,
                                 " names: ", library.failure_, setting.advice));
}

std::string SharedLibrary::already_loaded(std::string_view name) {
  struct Search {
    std::string_view name;
    std::string found;
  } search{name, ""};
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* erased) {
        Search& wanted = *static_cast<Search*>(erased);
        if (!starts_with(std::filesystem::path(info->dlpi_name).filename().string(), wanted.name))
          return 0;
        wanted.found = info->dlpi_name;
        return 1;
      },
      &search);
  return search.found;
}

std::string SharedLibrary::path() const {
  link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

void* SharedLibrary::symbol(const char* name) const {
  return handle_ == nullptr ? nullptr : dlsym(handle_, name);
}

}  // namespace edgert
