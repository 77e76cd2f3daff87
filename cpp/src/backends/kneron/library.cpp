#include "backends/kneron/library.h"

#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert::kneron {
namespace {

constexpr std::string_view kSetUp =
    ". Download Kneron PLUS from Kneron's developer centre, then install the KneronPLUS wheel that "
    "is inside it or set EDGERT_KPLUS_LIBRARY to the library's path (PyPI's `kp` is unrelated)";

SharedLibrary find_library(const std::filesystem::path& option) {
  constexpr LibrarySetting kSetting{"kplus_library", "EDGERT_KPLUS_LIBRARY", "the library", kSetUp};
  if (auto chosen = SharedLibrary::chosen(option, kSetting)) return chosen;
  SharedLibrary library = SharedLibrary::open("libkplus.so");
  if (library) return library;
  throw DeviceUnavailable(
      concat("Kneron's library, libkplus.so, cannot be loaded (", library.failure(), ")", kSetUp));
}

std::pair<int, int> parse_version(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '.');
  return {parse_integer<int>(parts[0]).value_or(0),
          parts.size() > 1 ? parse_integer<int>(parts[1]).value_or(0) : 0};
}

template <typename Node>
std::string copy_values(const void* node, float* values, std::size_t count) {
  const std::uint32_t given = static_cast<const Node*>(node)->count;
  if (given != count) return concat("gave ", given, " values, but ", count, " were described");
  std::memcpy(values, static_cast<const Node*>(node) + 1, count * sizeof(float));
  return "";
}

}  // namespace

std::string UsbDevice::name() const { return concat("kneron:", port); }

Library::Library(const SharedLibrary& library) : path_(library.path()) {
#define EDGERT_FIND(name, Result, parameters) \
  library.find(#name, name);                  \
  if ((name) == nullptr)                      \
    throw DeviceUnavailable(path_ + " is not Kneron PLUS 2 or 3: it has no " #name);
  EDGERT_PLUS_FUNCTIONS(EDGERT_FIND)
#undef EDGERT_FIND
  library.find("kp_release_float_node_output", kp_release_float_node_output);
  if (const char* text = kp_get_version()) version_text_ = text;
  version_ = parse_version(version_text_);
  // The two have the same names and different structs, so a wrong guess would misread memory.
  if (version_.first != (kp_release_float_node_output == nullptr ? 2 : 3)) {
    throw DeviceUnavailable(concat(path_, " says that it is PLUS ", in_quotes(version_text_),
                                   ", but it is neither a 2.x nor a 3.x that edgert knows"));
  }
}

const Library& Library::load(const std::filesystem::path& path) {
  // Never destroyed: a thread may still be running a model while the process exits.
  static auto& loaded = *new std::map<void*, std::unique_ptr<Library>>();
  static std::mutex mutex;
  const SharedLibrary found = find_library(path);
  const std::lock_guard lock(mutex);
  std::unique_ptr<Library>& library = loaded[found.handle()];
  if (!library) library.reset(new Library(found));
  if (!library->forked()) return *library;
  throw DeviceUnavailable(
      "Kneron cannot be used in a process that was forked after PLUS had started; use the spawn "
      "start method");
}

std::string Library::describe() const { return concat("PLUS ", version_text_, " (", path_, ")"); }

std::vector<UsbDevice> Library::scan() const {
  const auto* count = static_cast<const std::int32_t*>(kp_scan_devices());
  if (count == nullptr) throw DeviceUnavailable("kp_scan_devices failed: is USB available here?");
  std::vector<UsbDevice> devices;
  for (int i = 0; i < *count; ++i) {
    const ScanEntry& entry = reinterpret_cast<const ScanEntry*>(count + 1)[i];
    UsbDevice& device = devices.emplace_back();
    device.port = entry.port;
    device.connectable = entry.connectable != 0;
    device.super_speed = entry.link_speed >= kSuperSpeed;
    device.firmware.assign(entry.firmware, strnlen(entry.firmware, sizeof entry.firmware));
    for (const Chip* chip : kChips) {
      if (entry.product == chip->products[0] || entry.product == chip->products[1])
        device.chip = chip;
    }
  }
  return devices;
}

std::string Library::failure(std::string_view function, int code) const {
  const char* text = kp_error_string(code);
  return concat(function, " failed with ", code, ": ", trimmed(text == nullptr ? "" : text));
}

std::string Library::retrieve(std::uint32_t output, std::uint8_t* raw, float* values,
                              std::size_t count) const {
  const bool is_old = is_before(3, 0);
  const std::unique_ptr<void, void (*)(void*)> node(
      kp_generic_inference_retrieve_float_node(output, raw, kChannelsFirst),
      is_old ? std::free : kp_release_float_node_output);
  const auto copy = is_old ? copy_values<FloatNode2> : copy_values<FloatNode3>;
  const std::string fault = node ? copy(node.get(), values, count) : "failed and returned null";
  return fault.empty() ? "" : "kp_generic_inference_retrieve_float_node " + fault;
}

}  // namespace edgert::kneron
