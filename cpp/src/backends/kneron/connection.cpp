#include "backends/kneron/connection.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <memory>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert::kneron {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kBusy =
    "another process holds it, or a udev rule must give this user access to USB vendor 3231";
constexpr std::string_view kGiveFirmware =
    "set `firmware` or EDGERT_KNERON_FIRMWARE to the res/firmware folder of Kneron PLUS";

int milliseconds(double seconds) { return static_cast<int>(std::ceil(seconds * 1000)); }

// The SDK has a folder for each chip, and users may name either level. Chips share file names.
fs::path firmware_file(const fs::path& folder, const Chip& chip, const char* name,
                       std::uintmax_t least_bytes) {
  if (name == nullptr) return {};
  for (const fs::path& path : {folder / chip.name / name, folder / name}) {
    const auto owns_it = [&](const Chip* other) {
      return other != &chip && path.lexically_normal().parent_path().filename() == other->name;
    };
    std::error_code ignored;
    // PLUS goes on if only one of two files can be read.
    if (std::none_of(kChips.begin(), kChips.end(), owns_it) && fs::is_regular_file(path, ignored) &&
        fs::file_size(path, ignored) >= least_bytes && std::ifstream(path))
      return path;
  }
  throw DeviceUnavailable(concat("the ", chip.name, " needs firmware, but neither ",
                                 folder.string(), " nor its folder ", chip.name, " has a whole ",
                                 name, " for that chip; ", kGiveFirmware));
}

}  // namespace

std::string Connection::fault(const Library& plus, const UsbDevice& device) {
  if (device.chip == nullptr) return "it has a chip that edgert does not know";
  if (!device.connectable) return std::string(kBusy);
  if (!device.is_in_state("Loader") && !device.is_in_state("Comp")) {
    return concat("its firmware is ", in_quotes(device.firmware),
                  "; write the KDP2 companion firmware to it with Kneron's DFUT tool");
  }
  // In 3.0 one of its layouts meant something else.
  if (device.chip == &kKl730 && plus.is_before(3, 1)) return "a KL730 needs PLUS 3.1 or later";
  return "";
}

Connection::Connection(const Library& plus, const UsbDevice& device, const NefFile& nef,
                       const SessionOptions& options)
    : plus_(plus), device_(device) {
  constexpr double kLoadingSeconds = 40;  // A KL520 has been seen to take 35 for its firmware.
  fs::path firmware = options.firmware;
  if (firmware.empty()) firmware = environment("EDGERT_KNERON_FIRMWARE");
  const bool is_blank = device.is_in_state("Loader");
  if (is_blank && firmware.empty())
    throw DeviceUnavailable(concat(device.name(), " is waiting for firmware; ", kGiveFirmware));
  connect();
  try {
    plus.kp_set_timeout(handle_, milliseconds(std::max(options.timeout, kLoadingSeconds)));
    // Only a reboot makes a device that booted over USB forget its model, and firmware causes one.
    if (is_blank || (device.is_in_state("/U") && !firmware.empty())) load_firmware(firmware);
    load_model(nef);
    plus.kp_set_timeout(handle_, milliseconds(options.timeout));
  } catch (...) {
    disconnect();
    throw;
  }
}

void Connection::connect() {
  auto port = static_cast<int>(device_.port);
  int code = 0;
  handle_ = plus_.kp_connect_devices(1, &port, &code);
  if (handle_ != nullptr) return;
  const bool is_busy = code == kHeldElsewhere || code == kCannotConnect;
  throw DeviceUnavailable(concat(device_.name(), ": ", plus_.failure("kp_connect_devices", code),
                                 is_busy ? "; " : "", is_busy ? kBusy : ""));
}

void Connection::disconnect() noexcept {
  Handle handle = std::exchange(handle_, nullptr);
  if (handle != nullptr && !plus_.forked()) plus_.kp_disconnect_devices(handle);
}

void Connection::load_firmware(const fs::path& folder) {
  const Chip& chip = *device_.chip;
  const bool is_kl720 = &chip == &kKl720;
  const fs::path first = firmware_file(folder, chip, chip.firmware[0], 1);
  // PLUS reads 2 MiB of the KL720's, whatever its size.
  const fs::path second = firmware_file(folder, chip, chip.firmware[1], is_kl720 ? 2 << 20 : 1);
  const int code = plus_.kp_load_firmware_from_file(handle_, first.c_str(),
                                                    second.empty() ? nullptr : second.c_str());
  if (code < 0 && is_kl720) handle_ = nullptr;  // There a USB error may follow the reboot too.
  if (code != 0) throw DeviceUnavailable(load_failure("kp_load_firmware_from_file", code));
}

void Connection::load_model(const NefFile& nef) {
  NefDescriptor descriptor{};
  const std::unique_ptr<NefDescriptor, int (*)(NefDescriptor*)> release(
      &descriptor, plus_.kp_release_model_nef_descriptor);
  const int code = plus_.kp_load_model(handle_, const_cast<char*>(nef.bytes.data()),
                                       static_cast<int>(nef.bytes.size()), &descriptor);
  if (code != 0) {
    const std::string why = load_failure("kp_load_model", code);
    if (code == kHoldsAnotherModel && device_.chip == &kKl720)  // Firmware does not reboot it.
      throw DeviceUnavailable(why +
                              "; unplug it and plug it in again, or write its firmware to flash");
    if (code == kHoldsAnotherModel || code == kNoFirmware)
      throw DeviceUnavailable(concat(why, "; it needs its firmware again, so ", kGiveFirmware));
    if (code < 0 || code == kNoSuchDevice) throw DeviceUnavailable(why);
    if (code != kInvalidModel) throw ModelError(why);
    throw ModelError(
        concat(why, "; it may be encrypted for another dongle, or too new for ", plus_.describe()));
  }
  models_ = read_models(plus_, descriptor);
  input_buffers_ = handle_->input_buffers;
  input_bytes_ = handle_->input_bytes;
}

std::string Connection::load_failure(std::string_view function, int code) {
  // The device did not come back from its reboot. The handle holds a freed object, which
  // disconnecting would free again.
  if (code == kNoSuchDevice) handle_ = nullptr;
  return concat(device_.name(), ": ", plus_.failure(function, code));
}

}  // namespace edgert::kneron
