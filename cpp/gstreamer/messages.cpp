#include "messages.h"

#include <algorithm>

namespace edgert::gstreamer {
namespace {

template <typename Store, typename Value>
GValue make_value(GType type, const Store& store, Value value) {
  GValue held = G_VALUE_INIT;
  g_value_init(&held, type);
  store(&held, value);
  return held;
}

GstBuffer* wrap_tensor(const Tensor& tensor) {
  if (tensor.bytes() == 0) return gst_buffer_new();
  const auto release = [](gpointer held) { delete static_cast<Tensor*>(held); };
  return gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, tensor.data(), tensor.bytes(), 0,
                                     tensor.bytes(), new Tensor(tensor), release);
}

struct ToGValue {
  GValue operator()(bool flag) const {
    return make_value(G_TYPE_BOOLEAN, g_value_set_boolean, flag);
  }
  GValue operator()(int number) const { return make_value(G_TYPE_INT, g_value_set_int, number); }
  GValue operator()(std::int64_t number) const {
    return make_value(G_TYPE_INT64, g_value_set_int64, number);
  }
  GValue operator()(double number) const {
    return make_value(G_TYPE_DOUBLE, g_value_set_double, number);
  }
  GValue operator()(const std::string& text) const {
    return make_value(G_TYPE_STRING, g_value_take_string, g_utf8_make_valid(text.c_str(), -1));
  }
  GValue operator()(const Tensor& tensor) const {
    return make_value(GST_TYPE_BUFFER, g_value_take_boxed, wrap_tensor(tensor));
  }
  GValue operator()(const NamedFields& fields) const {
    return make_value(GST_TYPE_STRUCTURE, g_value_take_boxed,
                      to_message("fields", fields).release());
  }
  GValue operator()(const FieldList& values) const {
    GValue array = G_VALUE_INIT;
    g_value_init(&array, GST_TYPE_ARRAY);
    for (const FieldValue& value : values) {
      GValue held = std::visit(*this, value.held);
      gst_value_array_append_and_take_value(&array, &held);
    }
    return array;
  }
  // GStreamer has no null, so an empty array keeps its place in a list.
  GValue operator()(std::monostate /*null*/) const { return (*this)(FieldList()); }
};

}  // namespace

Message to_message(const char* name, const NamedFields& fields) {
  Message message(gst_structure_new_empty(name));
  for (const Field& field : fields) {
    if (std::holds_alternative<std::monostate>(field.value.held)) continue;
    std::string dashed = field.name;
    std::replace(dashed.begin(), dashed.end(), '_', '-');
    GValue held = std::visit(ToGValue(), field.value.held);
    gst_structure_take_value(message.get(), dashed.c_str(), &held);
  }
  return message;
}

}  // namespace edgert::gstreamer
