#include "c_calls.h"

#include <new>
#include <string>
#include <utility>

#include "edgert/version.h"

namespace edgert::c {
namespace {

struct OwnedError : edgert_error {
  OwnedError(std::int32_t kind, std::string said)
      : edgert_error{kind, nullptr}, text(std::move(said)) {
    message = text.c_str();
  }

  std::string text;
};

// The one error that needs no memory.
constexpr edgert_error kOutOfMemory{EDGERT_OUT_OF_MEMORY, "out of memory"};

std::int32_t current_code() {
  try {
    throw;
  } catch (const InvalidInput&) {
    return EDGERT_INVALID_INPUT;
  } catch (const FileNotFound&) {
    return EDGERT_FILE_NOT_FOUND;
  } catch (const ModelError&) {
    return EDGERT_MODEL_ERROR;
  } catch (const DeviceUnavailable&) {
    return EDGERT_DEVICE_UNAVAILABLE;
  } catch (const DeviceError&) {
    return EDGERT_DEVICE_ERROR;
  } catch (const Timeout&) {
    return EDGERT_TIMEOUT;
  } catch (const std::bad_alloc&) {
    return EDGERT_OUT_OF_MEMORY;
  } catch (...) {
    return EDGERT_FAILED;
  }
}

FrameOptions read_frame_options(const edgert_frame& given) {
  FrameOptions options;
  if (given.matrix != nullptr) options.matrix = from_name<ColorMatrix>(given.matrix);
  if (given.range != nullptr) options.range = from_name<ColorRange>(given.range);
  if (given.bits != 0) options.bits = given.bits;
  options.rotation = given.rotation;
  if (given.pixel_aspect != 0) options.pixel_aspect = given.pixel_aspect;
  if (given.has_timestamp != 0) {
    options.timestamp = given.timestamp;
  } else if (given.timestamp != 0) {
    throw InvalidInput("frame: it has a timestamp, but has_timestamp is 0");
  }
  return options;
}

}  // namespace

const edgert_error* current_error() noexcept {
  try {
    const std::int32_t code = current_code();
    return new OwnedError(code, message_of(std::current_exception()));
  } catch (...) {
    return &kOutOfMemory;
  }
}

void check_version(std::int32_t c_version) {
  if (c_version >= 1 && c_version <= EDGERT_C_VERSION) return;
  throw InvalidInput(concat("the program asks for version ", c_version,
                            " of the C interface, but edgert ", version(), " has version ",
                            EDGERT_C_VERSION));
}

std::vector<Setting> read_settings(const char* const* list) {
  std::vector<Setting> settings;
  for (; list != nullptr && *list != nullptr; ++list) settings.push_back(Setting::parse(*list));
  return settings;
}

Frame read_frame(const edgert_frame* given) {
  const edgert_frame& frame = *required(given, "the frame");
  const auto format = from_name<PixelFormat>(required(frame.format, "the frame's format"));
  if ((frame.data == nullptr) == (frame.planes[0] == nullptr))
    throw InvalidInput("frame: set either data and size, or planes");
  std::array<Plane, 3> planes;
  BufferLayout layout;
  for (int i = 0; i < plane_count(format); ++i) {
    const int tight = plane_size(format, i, frame.width, frame.height).row_bytes;
    planes[i] = {static_cast<const std::uint8_t*>(frame.planes[i]),
                 frame.strides[i] != 0 ? frame.strides[i] : tight};
    layout.strides.push_back(planes[i].stride);
  }
  if (frame.data == nullptr)
    return {format, frame.width, frame.height, planes, read_frame_options(frame)};
  if (frame.strides[1] == 0 && frame.strides[2] == 0)
    layout.strides.resize(frame.strides[0] != 0 ? 1 : 0);
  return Frame::from_buffer(frame.data, frame.size, format, frame.width, frame.height, layout,
                            read_frame_options(frame));
}

}  // namespace edgert::c

const char* edgert_version() { return EDGERT_VERSION; }

void edgert_error_free(const edgert_error* error) {
  if (error != &edgert::c::kOutOfMemory) delete static_cast<const edgert::c::OwnedError*>(error);
}

void edgert_shutdown() { edgert::shutdown_devices(); }
