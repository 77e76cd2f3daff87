// Sending, receiving and retrieving.
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "plus/world.h"

namespace stand_in::plus {
namespace {

// A raw result is 1 for a KL730 or else 0, the number of outputs, and a count and floats for each.
Bytes run(const std::string& chip, const Model& model, const std::vector<Values>& inputs) {
  Bytes raw(model.raw_bytes());
  put(raw.data(), 0, chip == "KL730" ? 1 : 0);
  put<std::uint32_t>(raw.data(), 4, model.outputs.size());
  std::size_t at = 8;
  for (const Words& output : model.outputs) {
    std::vector<float> values = compute(output.text("op"), inputs.at(output.number("from"))).data;
    values.resize(product(output.dims("dims")));
    put<std::uint32_t>(raw.data(), at, values.size());
    std::memcpy(&raw[at + 4], values.data(), 4 * values.size());
    at += 4 + 4 * values.size();
  }
  return raw;
}

int check_send(const Handle& handle, const Model* model, const void* inference, bool is_image) {
  const std::uint32_t count = get(inference, 8);
  if (count > (handle.dongle->chip == "KL730" ? 100U : 5U)) return 48;
  if (model == nullptr || count != model->inputs.size()) return 12;
  if (count > get(&handle, 84)) return 42;
  for (std::size_t i = 0; i < count; ++i) {
    const char* input = static_cast<const char*>(inference) + 12 + (is_image ? 116 : 12) * i;
    if (is_image && picture_bytes(input) == 0) return 12;
    if ((is_image ? 140 + picture_bytes(input) : 36 + get(input, 0)) > get(&handle, 80)) return 15;
  }
  std::size_t in_use = count;
  for (const Result& waiting : handle.dongle->queue) in_use += waiting.buffers;
  return in_use > get(&handle, 84) ? -7 : 0;
}

int send(Call& call, void* given, const void* inference, bool is_image) {
  Handle* handle = use(call, given);
  if (handle == nullptr || !call.require(!handle->sending, "has two senders at once")) return 12;
  handle->sending = true;
  call.work_for(0);
  handle->sending = false;
  if (world().unplugged || handle->is_dead()) return 13;
  Dongle& dongle = *handle->dongle;
  const Model* model = nullptr;
  for (const Model& each : dongle.models) model = each.id == get(inference, 4) ? &each : model;
  if (const int code = check_send(*handle, model, inference, is_image)) return code;
  if (const int code = injected(call, 14)) return code;
  std::vector<Values> inputs(model->inputs.size());
  int code = 0;
  for (std::size_t i = 0; code == 0 && i < inputs.size(); ++i) {
    const char* input = static_cast<const char*>(inference) + 12 + (is_image ? 116 : 12) * i;
    if (is_image) {
      code = decode_picture(call, dongle.chip, model->inputs[i], input, inputs[i]);
    } else {
      const auto* data = get<const std::uint8_t*>(input, 4);
      inputs[i] = decode(call, dongle.chip, model->inputs[i], {data, data + get(input, 0)});
    }
  }
  dongle.queue.push_back({get(inference, 0), is_image, code, inputs.size(),
                          code == 0 ? run(dongle.chip, *model, inputs) : Bytes()});
  if (handle->receiving) ++counter("sent while receiving");
  return 0;
}

int receive(Call& call, void* given, void* header, std::uint8_t* raw, std::uint32_t room,
            bool is_image) {
  Handle* handle = use(call, given);
  if (handle == nullptr || !call.require(!handle->receiving, "has two receivers at once"))
    return 12;
  const bool hangs = settings().number("hang") != 0;
  handle->receiving = true;
  call.work_for(hangs ? get(handle, 0) : settings().number("delay"));
  handle->receiving = false;
  if (world().unplugged || handle->is_dead()) return -4;
  std::deque<Result>& queue = handle->dongle->queue;
  if (hangs || queue.empty()) return -7;
  if (settings().has("late")) {
    settings().remove("late");
    queue.push_front({queue[0].number - 1, is_image, 0, 0, Bytes(queue[0].raw.size())});
  }
  const Result result = std::move(queue.front());
  queue.pop_front();
  if (!call.require(room >= result.raw.size(), "was given too small a buffer")) return 18;
  if (const int code = result.code != 0 ? result.code : injected(call, 101)) return code;
  if (result.is_image != is_image) return 32;
  std::memset(header, 0, is_image ? 6020 : 16);
  put(header, 0, result.number);
  std::copy(result.raw.begin(), result.raw.end(), raw);
  return 0;
}

}  // namespace

std::uint32_t Model::raw_bytes() const {
  std::uint32_t bytes = 8;
  for (const Words& output : outputs) bytes += 4 + 4 * product(output.dims("dims"));
  return bytes;
}

extern "C" {

int kp_generic_image_inference_send(void* handle, void* inference) {
  Call call(__func__);
  return send(call, handle, inference, /*is_image=*/true);
}

int kp_generic_data_inference_send(void* handle, void* inference) {
  Call call(__func__);
  return send(call, handle, inference, /*is_image=*/false);
}

int kp_generic_image_inference_receive(void* handle, void* header, std::uint8_t* raw,
                                       std::uint32_t room) {
  Call call(__func__);
  return receive(call, handle, header, raw, room, /*is_image=*/true);
}

int kp_generic_data_inference_receive(void* handle, void* header, std::uint8_t* raw,
                                      std::uint32_t room) {
  Call call(__func__);
  return receive(call, handle, header, raw, room, /*is_image=*/false);
}

// In 2.x the caller uses free(), so there LeakSanitizer is the judge.
void* kp_generic_inference_retrieve_float_node(std::uint32_t index, std::uint8_t* raw,
                                               int ordering) {
  Call call(__func__);
  const bool is_kl730 = get(raw, 0) == 1;
  if (call.fails() || index >= get(raw, 4) || (is_kl730 && ordering % 2 == 0)) return nullptr;
  call.require(ordering == 1, "would give another order than CHW on some chip");
  std::size_t at = 8;
  for (std::uint32_t i = 0; i < index; ++i) at += 4 + 4 * get(raw, at);
  const std::size_t header = is_version_2() ? 16 : 24;
  const std::size_t bytes = 4 * std::size_t{get(raw, at)};
  auto* node = static_cast<std::uint8_t*>(std::calloc(header + bytes, 1));
  std::memcpy(node + header - 4, raw + at, 4 + bytes);
  if (!is_version_2()) world().nodes.insert(node);
  return node;
}

void kp_release_float_node_output(void* node) {
  const Call call(__func__);
  if (call.require(node == nullptr || world().nodes.erase(node) == 1, "freed a node twice"))
    std::free(node);
}

}  // extern "C"

}  // namespace stand_in::plus
