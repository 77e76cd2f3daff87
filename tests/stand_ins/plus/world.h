// Kneron PLUS's state. Settings: `dongles=KL520:loader,KL720:flash` (a chip, and one of loader,
// usb, stale, flash, kdp, denied and held; their ports are 11, 12, ...), `version=`, `buffers=N`,
// `buffer_bytes=N`, `delay=MS`, `hang=1`, `late`, `slow_link`, and `unplugged=1` until it is 0
// again.
#pragma once

#include <cstring>
#include <deque>
#include <list>
#include <set>
#include <vector>

#include "harness.h"

namespace stand_in::plus {

using Bytes = std::vector<std::uint8_t>;

// The structs are read and written by offset, so that they owe nothing to edgert's declarations.
template <typename Value>
void put(void* base, std::size_t offset, Value value) {
  std::memcpy(static_cast<char*>(base) + offset, static_cast<void*>(&value), sizeof(Value));
}

template <typename Value = std::uint32_t>
Value get(const void* base, std::size_t offset) {
  Value value{};
  std::memcpy(static_cast<void*>(&value), static_cast<const char*>(base) + offset, sizeof(Value));
  return value;
}

struct Model {
  std::uint32_t id;
  std::vector<Words> inputs, outputs;

  std::uint32_t raw_bytes() const;
};

struct Result {
  std::uint32_t number;
  bool is_image;
  int code;
  std::size_t buffers;
  Bytes raw;
};

struct Dongle {
  std::uint32_t port;
  std::string chip, state;
  std::vector<Model> models{};
  std::deque<Result> queue{};
  int plugs = 0;  // A handle from before it was last plugged in is dead.
};

struct Handle {
  alignas(4) std::uint8_t visible[96];
  Dongle* dongle;
  int plugs;
  bool open = true, abandoned = false, sending = false, receiving = false;

  bool is_dead() const { return plugs != dongle->plugs; }
};

struct World {
  bool built = false;
  bool unplugged = false;
  std::list<Dongle> dongles;
  std::list<Handle> handles;
  std::map<const void*, std::list<Bytes>> descriptors;  // By their list of models.
  std::set<void*> nodes;
};

World& world();
bool is_version_2();
// The failure that a test has injected, or else 0.
int injected(Call& call, int usual_code);
// Null, with a violation, unless the handle is open and has a time-out.
Handle* use(const Call& call, void* handle);
void write_descriptor(const std::string& chip, const std::vector<Model>& models, void* out);

// What the NPU reads from a buffer in the input's layout. Any departure from it is a violation.
Values decode(const Call& call, const std::string& chip, const Words& input, const Bytes& buffer);
// The same for a picture. Returns the firmware's code.
int decode_picture(const Call& call, const std::string& chip, const Words& input,
                   const void* picture, Values& values);
std::size_t picture_bytes(const void* picture);  // 0 for an unknown format.

}  // namespace stand_in::plus
