// The element's properties: one table declares them, and a GstStructure holds their values.
#pragma once

#include <gst/gst.h>

#include <string>

namespace edgert::gstreamer {

// All are writable but "stats".
void install_properties(GObjectClass* type);

class Properties {
 public:
  Properties() = default;
  Properties(const Properties& other) : values_(gst_structure_copy(other.values_)) {}
  Properties& operator=(const Properties&) = delete;
  ~Properties() { gst_structure_free(values_); }

  void set(const char* name, const GValue* value) { gst_structure_set_value(values_, name, value); }
  // Null for a word of the head that has not been set.
  const GValue* get(const char* name) const { return gst_structure_get_value(values_, name); }

  std::string text(const char* name) const;  // Of a string or a choice. Empty if unset.
  int integer(const char* name) const { return g_value_get_int(get(name)); }
  double number(const char* name) const { return g_value_get_double(get(name)); }
  bool flag(const char* name) const { return g_value_get_boolean(get(name)) != 0; }

 private:
  GstStructure* values_ = gst_structure_new_empty("properties");
};

}  // namespace edgert::gstreamer
