// Results as the structures of bus messages.
#pragma once

#include <gst/gst.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/dms/monitor.h"
#include "edgert/heads.h"
#include "edgert/stream.h"

namespace edgert::gstreamer {

// A GstStructure under construction.
class Message {
 public:
  explicit Message(const char* name) : structure_(gst_structure_new_empty(name)) {}

  template <typename Value>
  void set(const char* field, const Value& value) {
    GValue held = to_value(value);
    gst_structure_take_value(structure_.get(), field, &held);
  }

  // What is unknown has no field.
  template <typename Value>
  void set(const char* field, const std::optional<Value>& value) {
    if (value) set(field, *value);
  }

  GstStructure* release() { return structure_.release(); }

 private:
  struct Free {
    void operator()(GstStructure* structure) const { gst_structure_free(structure); }
  };

  static GValue to_value(bool value);
  static GValue to_value(int value);
  static GValue to_value(std::int64_t value);
  static GValue to_value(std::uint64_t value);
  static GValue to_value(double value);
  static GValue to_value(std::string_view text);
  static GValue to_value(const Box& box);
  static GValue to_value(const Tensor& tensor);  // A GstBuffer that shares its memory.

  template <typename Item>
  static GValue to_value(const std::vector<Item>& items) {
    GValue array = G_VALUE_INIT;
    g_value_init(&array, GST_TYPE_ARRAY);
    for (const Item& item : items) {
      GValue held = to_value(item);
      gst_value_array_append_and_take_value(&array, &held);
    }
    return array;
  }

  std::unique_ptr<GstStructure, Free> structure_;
};

// An "edgert" message with the fields that every result has.
Message describe_result(const Result& result, GstClockTime pts);

void add_classes(Message& message, const std::vector<ClassScore>& classes);
void add_boxes(Message& message, const std::vector<Detection>& detections);
void add_mask(Message& message, const Tensor& mask);
void add_tensors(Message& message, const NamedTensors& outputs);
void add_driver(Message& message, const dms::State& state);

Message describe_event(const char* name, const dms::Event& event);
// `unreadable` counts the buffers that never became frames.
Message describe_stats(const StreamStats& stats, std::int64_t unreadable);

}  // namespace edgert::gstreamer
