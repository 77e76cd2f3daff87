#pragma once

#include <string>
#include <vector>

#include "backends/kneron/descriptors.h"
#include "backends/kneron/nef_file.h"
#include "edgert/session_options.h"

namespace edgert::kneron {

// A handle to a dongle that has firmware and one NEF loaded.
class Connection {
 public:
  // Throws DeviceUnavailable or ModelError.
  Connection(const Library& plus, const UsbDevice& device, const NefFile& nef,
             const SessionOptions& options);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { disconnect(); }

  // Why the device, as the scan shows it, can run no model. Empty if it can.
  static std::string fault(const Library& plus, const UsbDevice& device);

  // No call may be using the handle.
  void disconnect() noexcept;

  Handle handle() const { return handle_; }
  const std::vector<NefModel>& models() const { return models_; }
  // The device's queue, which is fixed until it reboots.
  std::uint32_t input_buffers() const { return input_buffers_; }
  std::uint32_t input_bytes() const { return input_bytes_; }

 private:
  void connect();
  void load_firmware(const std::filesystem::path& folder);
  void load_model(const NefFile& nef);
  std::string load_failure(std::string_view function, int code);

  const Library& plus_;
  const UsbDevice device_;
  Handle handle_ = nullptr;
  std::vector<NefModel> models_;
  std::uint32_t input_buffers_ = 0;
  std::uint32_t input_bytes_ = 0;
};

}  // namespace edgert::kneron
