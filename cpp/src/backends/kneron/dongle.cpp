#include "backends/kneron/dongle.h"

#include <chrono>

#include "base/text.h"

namespace edgert::kneron {
namespace {

// The firmware has refused one inference, and the next may work.
bool is_refusal(int code) { return code >= 100 || code == 22 || code == 23 || code == 45; }

}  // namespace

Dongle::Dongle(const Library& library, const UsbDevice& scanned, const NefFile& nef,
               const SessionOptions& options)
    : plus(library),
      device(scanned),
      nef_identity(nef.identity),
      connection_(library, scanned, nef, options),
      timeout_(options.timeout),
      // From the clock, so that a late result of an earlier connection has another number.
      next_number_(std::chrono::steady_clock::now().time_since_epoch() /
                   std::chrono::microseconds(1)) {}

void Dongle::send(Inference<DataInput>& inference, Ticket& ticket) {
  send_with(plus.kp_generic_data_inference_send, "kp_generic_data_inference_send", inference,
            ticket);
}

void Dongle::send(Inference<ImageInput>& inference, Ticket& ticket) {
  send_with(plus.kp_generic_image_inference_send, "kp_generic_image_inference_send", inference,
            ticket);
}

template <typename Input>
void Dongle::send_with(int (*function)(Handle, Inference<Input>*), std::string_view name,
                       Inference<Input>& inference, Ticket& ticket) {
  if (plus.forked()) throw left_behind();
  const std::lock_guard turn(sending_);
  ticket.number = inference.number = next_number_++;
  ticket.buffers = inference.input_count;
  ticket.is_image = std::is_same_v<Input, ImageInput>;
  ticket.error = nullptr;
  Lock lock(mutex_);
  // A send into a full queue would block until its time-out, unless someone else were receiving.
  while (!pending_.empty() && buffers_in_use_ + ticket.buffers > connection_.input_buffers())
    advance(lock);
  if (why_lost_.empty()) {
    lock.unlock();
    const int code = function(connection_.handle(), &inference);
    lock.lock();
    // Part of it may have gone out, and the device would take what follows for the rest.
    if (code != 0) lose(name, code);
  }
  if (!why_lost_.empty()) throw DeviceError(why_lost_);
  pending_.push_back(&ticket);
  ticket.pending = true;
  buffers_in_use_ += ticket.buffers;
}

void Dongle::wait(Ticket& ticket) {
  if (plus.forked()) {
    ticket.error = std::make_exception_ptr(left_behind());
    return;
  }
  Lock lock(mutex_);
  while (ticket.pending) advance(lock);
}

// Ends the oldest pending ticket, or waits for the thread that is doing so.
void Dongle::advance(Lock& lock) {
  if (receiving_) return received_.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions)
  Ticket& ticket = *pending_.front();
  const std::string_view name =
      ticket.is_image ? "kp_generic_image_inference_receive" : "kp_generic_data_inference_receive";
  int code = kNoSuchDevice;
  if (why_lost_.empty()) {
    receiving_ = true;
    lock.unlock();
    code = receive(ticket);
    lock.lock();
    receiving_ = false;
  }
  if (is_refusal(code)) {
    ticket.error = std::make_exception_ptr(ModelError(plus.failure(name, code)));
  } else if (code != 0) {
    lose(name, code);
    ticket.error = std::make_exception_ptr(DeviceError(why_lost_));
  }
  pending_.pop_front();
  buffers_in_use_ -= ticket.buffers;
  ticket.pending = false;
  received_.notify_all();
}

int Dongle::receive(Ticket& ticket) const {
  constexpr int kMostLateResults = 8;  // More than the device's queues hold.
  constexpr int kJobMismatch = 32;
  const auto function = ticket.is_image ? plus.kp_generic_image_inference_receive
                                        : plus.kp_generic_data_inference_receive;
  for (int late = 0; late <= kMostLateResults; ++late) {
    ResultHeader header{};
    const int code = function(connection_.handle(), &header, ticket.raw.data(), ticket.raw.size());
    if (code != 0 || header.number == ticket.number) return code;
  }
  return kJobMismatch;
}

void Dongle::lose(std::string_view function, int code) {
  if (!why_lost_.empty()) return;
  why_lost_ = concat(device.name(),
                     code == kUsbTimeout ? concat(" gave no answer within ", timeout_, " s")
                                         : " was unplugged or has failed",
                     " (", plus.failure(function, code), "); open the model again to reconnect");
}

DeviceError Dongle::left_behind() const {
  return DeviceError{concat("this session on ", device.name(),
                            " was left behind by fork(); use the spawn start method")};
}

bool Dongle::lost() const {
  const std::lock_guard lock(mutex_);
  return !why_lost_.empty();
}

void Dongle::let_go() {
  const std::lock_guard turn(sending_);
  Lock lock(mutex_);
  received_.wait(lock, [&] { return !receiving_; });
  connection_.disconnect();
}

}  // namespace edgert::kneron
