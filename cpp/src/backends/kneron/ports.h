// Which dongle a model goes to. A dongle holds one NEF, and all sessions of that NEF share it.
#pragma once

#include <memory>
#include <optional>

#include "backends/kneron/dongle.h"
#include "edgert/backends.h"

namespace edgert::kneron {

// Without a port: a dongle that has this NEF already, or else the first that is free and of its
// chip. It is disconnected when its last user goes. Throws DeviceUnavailable or ModelError.
std::shared_ptr<Dongle> claim_dongle(const Library& plus, const NefFile& nef,
                                     std::optional<std::uint32_t> port,
                                     const SessionOptions& options);

// Throws DeviceUnavailable if there is none.
std::vector<DeviceInfo> list_dongles(const Library& plus);

}  // namespace edgert::kneron
