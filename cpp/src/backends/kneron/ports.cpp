#include "backends/kneron/ports.h"

#include <list>

#include "base/text.h"

namespace edgert::kneron {
namespace {

struct Claim {
  std::unique_ptr<Dongle> dongle;
  // Counted under the lock, so that a dongle is never claimed while it is still being disconnected.
  int users = 0;
};

struct Claims {
  std::mutex mutex;  // Also keeps scans apart.
  std::list<Claim> list;
};

// Never destroyed: a thread may still be running a model while the process exits.
Claims& claims() {
  static auto& instance = *new Claims();
  return instance;
}

std::shared_ptr<Dongle> share(std::list<Claim>::iterator claim) {
  ++claim->users;
  return {claim->dongle.get(), [claim](const Dongle* dongle) {
            if (dongle->plus.forked()) return;  // The lock may be held by a thread that is gone.
            const std::lock_guard lock(claims().mutex);
            if (--claim->users == 0) claims().list.erase(claim);
          }};
}

bool is_ours(const Library& plus, const UsbDevice& device) {
  for (const Claim& claim : claims().list) {
    const Dongle& dongle = *claim.dongle;
    if (&dongle.plus == &plus && dongle.device.port == device.port && !dongle.lost()) return true;
  }
  return false;
}

std::vector<UsbDevice> scan(const Library& plus) {
  for (const Claim& claim : claims().list) {
    if (claim.dongle->lost()) claim.dongle->let_go();
  }
  std::vector<UsbDevice> devices = plus.scan();
  if (devices.empty())
    throw DeviceUnavailable(
        concat(plus.describe(), " finds no Kneron dongle on USB; see `lsusb -d 3231:`"));
  return devices;
}

std::string why_not(const Library& plus, const UsbDevice& device, const NefFile& nef) {
  if (device.chip != nullptr && device.chip != nef.chip)
    return concat("it is a ", device.chip->name);
  if (!is_ours(plus, device)) return Connection::fault(plus, device);
  return "it holds another NEF for this process, and has room for only one; close that, or compile "
         "the models into one NEF";
}

}  // namespace

std::shared_ptr<Dongle> claim_dongle(const Library& plus, const NefFile& nef,
                                     std::optional<std::uint32_t> port,
                                     const SessionOptions& options) {
  const auto is_wanted = [&](const UsbDevice& device) { return !port || device.port == *port; };
  std::list<Claim>& list = claims().list;
  const std::lock_guard lock(claims().mutex);
  for (auto claim = list.begin(); claim != list.end(); ++claim) {
    const Dongle& dongle = *claim->dongle;
    if (&dongle.plus == &plus && dongle.nef_identity == nef.identity && is_wanted(dongle.device) &&
        !dongle.lost())
      return share(claim);
  }
  std::vector<std::string> reasons;
  for (const UsbDevice& device : scan(plus)) {
    const std::string why = is_wanted(device) ? why_not(plus, device, nef) : "it was not asked for";
    if (!why.empty()) {
      reasons.push_back(concat(device.name(), ": ", why));
      continue;
    }
    try {
      return share(list.insert(list.end(), {std::make_unique<Dongle>(plus, device, nef, options)}));
    } catch (const DeviceUnavailable& error) {
      reasons.emplace_back(error.what());  // Another process may have been quicker.
    }
  }
  throw DeviceUnavailable(concat("no ", nef.chip->name, port ? concat(" at kneron:", *port) : "",
                                 " can take this model. ",
                                 join(reasons, ". ", [](const auto& reason) { return reason; })));
}

std::vector<DeviceInfo> list_dongles(const Library& plus) {
  const std::lock_guard lock(claims().mutex);
  std::vector<DeviceInfo> found;
  for (const UsbDevice& device : scan(plus)) {
    const std::string fault = is_ours(plus, device) ? "" : Connection::fault(plus, device);
    const std::string state = concat(
        device.is_in_state("Loader") ? "needs firmware" : device.firmware, ", ", plus.describe());
    found.push_back({device.name(), fault.empty(),
                     concat(device.chip == nullptr ? "Kneron" : device.chip->name, ", ",
                            fault.empty() ? state : "but " + fault)});
  }
  return found;
}

}  // namespace edgert::kneron
