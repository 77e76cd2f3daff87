#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "backends/kneron/connection.h"
#include "edgert/error.h"

namespace edgert::kneron {

// One inference on its way. From Dongle::send() until Dongle::wait() returns, it is the dongle's.
struct Ticket {
  std::vector<std::uint8_t> raw;  // Room for the result.
  std::uint32_t number = 0;
  std::uint32_t buffers = 0;  // How many of the device's it fills.
  bool is_image = false;
  bool pending = false;
  std::exception_ptr error;
};

// A connected dongle, for any number of sessions and threads. PLUS allows one sender beside one
// receiver, so there is no thread of its own: whoever needs a result receives all that come first.
class Dongle {
 public:
  Dongle(const Library& library, const UsbDevice& scanned, const NefFile& nef,
         const SessionOptions& options);

  const Connection& connection() const { return connection_; }

  // The input may change once this returns. Throws DeviceError.
  void send(Inference<DataInput>& inference, Ticket& ticket);
  void send(Inference<ImageInput>& inference, Ticket& ticket);
  // A failure is then in Ticket::error. Returns at once for a ticket that is not on its way.
  void wait(Ticket& ticket);

  bool lost() const;
  // Frees the USB port of a lost dongle while its sessions live on.
  void let_go();

  const Library& plus;
  const UsbDevice device;
  const std::uint64_t nef_identity;

 private:
  using Lock = std::unique_lock<std::mutex>;

  template <typename Input>
  void send_with(int (*function)(Handle, Inference<Input>*), std::string_view name,
                 Inference<Input>& inference, Ticket& ticket);
  void advance(Lock& lock);
  int receive(Ticket& ticket) const;
  void lose(std::string_view function, int code);
  DeviceError left_behind() const;

  Connection connection_;
  const double timeout_;
  std::mutex sending_;  // Taken before `mutex_`.
  std::uint32_t next_number_;

  mutable std::mutex mutex_;
  std::condition_variable received_;
  std::deque<Ticket*> pending_;  // Oldest first, as the results come.
  std::uint32_t buffers_in_use_ = 0;
  bool receiving_ = false;
  std::string why_lost_;
};

}  // namespace edgert::kneron
