// Scanning, connecting, and loading firmware and models.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <utility>

#include "plus/world.h"

namespace stand_in::plus {
namespace {

World& untouched_world() {
  static auto& instance = *new World();
  return instance;
}

}  // namespace

World& world() {
  World& now = untouched_world();
  if (!std::exchange(now.built, true)) {
    for (const std::string& entry : split(settings().text("dongles", "KL630:flash"), ',')) {
      const auto port = static_cast<std::uint32_t>(11 + now.dongles.size());
      now.dongles.push_back({port, split(entry, ':').at(0), split(entry, ':').at(1)});
    }
  }
  const bool unplugged = settings().number("unplugged") != 0;
  if (std::exchange(now.unplugged, unplugged) || !unplugged) return now;
  for (Dongle& dongle : now.dongles)
    dongle = {dongle.port, dongle.chip, dongle.state == "flash" ? "flash" : "loader",
              {},          {},          dongle.plugs + 1};
  return now;
}

bool is_version_2() { return !exports("kp_release_float_node_output"); }

int injected(Call& call, int usual_code) {
  return call.fails() ? static_cast<int>(settings().number("code", usual_code)) : 0;
}

Handle* use(const Call& call, void* handle) {
  for (Handle& each : world().handles) {
    if (&each != handle || !each.open || each.abandoned) continue;
    call.require(get(handle, 0) != 0, "could wait for ever, since no time-out is set");
    return &each;
  }
  call.require(/*rule=*/false, "was given a dead handle");
  return nullptr;
}

}  // namespace stand_in::plus

using namespace stand_in;
using namespace stand_in::plus;

void stand_in::reset_world() { untouched_world() = World(); }

std::string stand_in::leftovers() {
  std::string text;
  for (const Handle& handle : world().handles)
    text += handle.open && !handle.abandoned ? "left: a handle\n" : "";
  return text + (world().descriptors.empty() ? "" : "left: a descriptor\n") +
         (world().nodes.empty() ? "" : "left: a node\n");
}

namespace {

std::uint16_t product_id(const std::string& chip) {
  const std::map<std::string, std::uint16_t> ids{
      {"KL520", 0x100}, {"KL630", 0x630}, {"KL720", 0x720}, {"KL730", 0x732}, {"KL830", 0x832}};
  return ids.at(chip);
}

bool is_held(const Dongle& dongle) {
  const auto holds = [&](const Handle& handle) {
    return handle.dongle == &dongle && handle.open && !handle.abandoned && !handle.is_dead();
  };
  return dongle.state == "held" ||
         std::any_of(world().handles.begin(), world().handles.end(), holds);
}

std::string firmware_text(const Dongle& dongle) {
  if (dongle.state == "kdp") return "KDP";
  const std::string suffix = dongle.chip == "KL630" || dongle.chip == "KL730" ? "/L" : "";
  if (dongle.state == "loader") return "KDP2 Loader" + suffix;
  return (dongle.state == "usb" || dongle.state == "stale" ? "KDP2 Comp/U" : "KDP2 Comp/F") +
         suffix;
}

std::uint32_t crc_of(const std::string& bytes) {
  std::uint32_t crc = 0xffffffff;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc & 1) != 0 ? crc >> 1 ^ 0xedb88320 : crc >> 1;
  }
  return ~crc;
}

// Empty for a damaged file, or one for another chip.
std::vector<Model> parse_nef(const std::string& bytes, const std::string& chip) {
  const std::string body = bytes.substr(0, bytes.size() - 4);
  const std::size_t start = body.find("\nchip=" + chip + "\n");
  if (get(bytes.data(), body.size()) != crc_of(body) || start == std::string::npos) return {};
  std::vector<Model> models;
  for (const Words& line : parse_lines(body.substr(start))) {
    if (line.has("model"))
      models.push_back({static_cast<std::uint32_t>(line.number("id")), {}, {}});
    if (line.has("input")) models.back().inputs.push_back(line);
    if (line.has("output")) models.back().outputs.push_back(line);
  }
  return models;
}

int load_failure(Call& call, Handle& handle, int usual_code) {
  const int code = handle.is_dead() ? -4 : injected(call, usual_code);
  const bool boots_kl720 = handle.dongle->chip == "KL720" && call.name != "kp_load_model";
  handle.abandoned = code == 10 || (code < 0 && boots_kl720);
  return code;
}

}  // namespace

extern "C" {

const char* kp_get_version() {
  const Call call(__func__);
  thread_local std::string version;
  version = settings().text("version", is_version_2() ? "2.3.0" : "3.1.1");
  return version.c_str();
}

const char* kp_error_string(int code) { return code == -7 ? "USB time-out" : "the vendor's text"; }

void* kp_scan_devices() {
  Call call(__func__);
  alignas(4) static std::uint8_t list[4 + 68 * 8];
  std::memset(list, 0xa5, sizeof list);
  if (call.fails()) return nullptr;
  std::int32_t count = 0;
  for (const Dongle& dongle : world().dongles) {
    if (world().unplugged) break;
    std::uint8_t* entry = list + 4 + 68 * count++;
    put(entry, 0, dongle.port);
    put<std::uint16_t>(entry, 4, 0x3231);
    put(entry, 6, product_id(dongle.chip));
    put(entry, 8, dongle.chip[2] == '7' && !settings().has("slow_link") ? 4 : 3);
    put(entry, 16, dongle.state != "denied" && !is_held(dongle));
    std::memcpy(entry + 37, firmware_text(dongle).c_str(), firmware_text(dongle).size() + 1);
  }
  put(list, 0, count);
  return list;
}

void* kp_connect_devices(int count, int* ports, int* code) {
  Call call(__func__);
  std::puts("[Notice]: the library prints to stdout");
  call.require(*code == 0, "reads its error argument, which was not 0");
  call.require(ports[0] != 0, "was given port 0, which takes any device");
  auto& all = world().dongles;
  const auto dongle = std::find_if(all.begin(), all.end(), [&](const Dongle& each) {
    return each.port == static_cast<std::uint32_t>(ports[0]);
  });
  *code = count == 1 ? injected(call, 27) : 26;
  if (*code == 0 && (dongle == all.end() || world().unplugged || dongle->state == "denied"))
    *code = 28;
  if (*code == 0 && is_held(*dongle)) *code = 27;
  if (*code == 0 && dongle->state == "kdp") *code = 24;
  if (*code != 0) return nullptr;
  dongle->queue.clear();
  return &world().handles.emplace_back(Handle{{}, &*dongle, dongle->plugs});
}

int kp_disconnect_devices(void* given) {
  const Call call(__func__);
  Handle* handle = use(call, given);
  if (handle == nullptr) return 0;
  call.require(!handle->sending && !handle->receiving, "freed a handle that was in use");
  handle->open = false;
  return 0;
}

void kp_set_timeout(void* handle, int milliseconds) {
  const Call call(__func__);
  put(handle, 0, milliseconds);
  use(call, handle);
}

int kp_load_firmware_from_file(void* given, const char* first, const char* second) {
  Call call(__func__);
  Handle* handle = use(call, given);
  if (const int code = handle == nullptr ? 12 : load_failure(call, *handle, 34)) return code;
  Dongle& dongle = *handle->dongle;
  std::string contents;
  for (const char* path : {first, second}) {
    std::string line;
    if (path != nullptr) std::getline(std::ifstream(path), line);
    contents += path == nullptr ? "" : "[" + line + "]";
  }
  const std::string name = "[" + dongle.chip;
  const bool has_two = dongle.chip == "KL520" || dongle.chip == "KL720";
  if (!call.require(contents == (has_two ? name + " scpu]" + name + " ncpu]" : name + " tar]"),
                    "was given firmware that does not fit the chip: " + contents))
    return 34;
  if (dongle.state == "flash" || (dongle.chip == "KL720" && dongle.state != "loader")) return 0;
  dongle.state = "usb";
  dongle.models.clear();
  return 0;
}

int kp_load_model(void* given, void* nef, int size, void* descriptor) {
  Call call(__func__);
  Handle* handle = use(call, given);
  const auto* start = static_cast<const char*>(descriptor);
  call.require(std::count(start, start + 64, 0) == 64, "was given a descriptor that is not zeroed");
  if (handle == nullptr || !call.require(size >= 4, "would read out of bounds")) return 12;
  if (const int code = load_failure(call, *handle, 104)) return code;
  Dongle& dongle = *handle->dongle;
  if (dongle.state == "loader") return 24;
  if (dongle.state == "stale") return 40;
  dongle.models = parse_nef({static_cast<char*>(nef), static_cast<std::size_t>(size)}, dongle.chip);
  if (dongle.models.empty()) return 21;
  if (dongle.state == "usb") dongle.state = "stale";
  put<std::uint32_t>(handle, 80, settings().number("buffer_bytes", 1920 * 1080 * 2));
  put<std::uint32_t>(handle, 84, settings().number("buffers", 3));
  write_descriptor(dongle.chip, dongle.models, descriptor);
  return 0;
}

}  // extern "C"
