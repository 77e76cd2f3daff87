#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "backends/kneron/api.h"
#include "backends/kneron/chips.h"
#include "base/shared_library.h"
#include "edgert/process.h"

namespace edgert::kneron {

// A dongle as a scan shows it.
struct UsbDevice {
  std::uint32_t port = 0;
  const Chip* chip = nullptr;  // Null for one that edgert does not know.
  bool connectable = false;
  bool super_speed = false;
  std::string firmware;  // Such as "KDP2 Loader" or "KDP2 Comp/U".

  std::string name() const;  // For SessionOptions::device.
  bool is_in_state(std::string_view word) const { return firmware.find(word) != std::string::npos; }
};

// One loaded copy of PLUS. It stays until the process ends.
class Library : public Api {
 public:
  // `path` may be empty. Throws DeviceUnavailable, saying what was tried.
  static const Library& load(const std::filesystem::path& path);

  // libusb's threads and handles do not survive a fork.
  bool forked() const { return process_.forked(); }
  bool is_before(int major, int minor) const { return version_ < std::pair(major, minor); }
  std::string describe() const;

  // From one thread at a time, since the library reuses its list.
  std::vector<UsbDevice> scan() const;
  // "kp_load_model failed with 21: ..."
  std::string failure(std::string_view function, int code) const;
  // Dequantises one output of a result into `values`. Returns what was wrong, or nothing.
  std::string retrieve(std::uint32_t output, std::uint8_t* raw, float* values,
                       std::size_t count) const;

 private:
  explicit Library(const SharedLibrary& library);

  std::string path_;
  std::string version_text_;
  std::pair<int, int> version_;
  ForkDetector process_;
};

}  // namespace edgert::kneron
