// The element's properties: one table declares them, and a GstStructure holds their values.
#pragma once

#include <gst/gst.h>

#include <string>
#include <vector>

#include "tags.h"

namespace edgert::gstreamer {

// All are writable but "stats".
void install_properties(GObjectClass* type);

class Properties {
 public:
  explicit Properties(GObjectClass* type) : type_(type) {}
  Properties(const Properties& other)
      : type_(other.type_), values_(gst_structure_copy(other.values_)) {}
  Properties& operator=(const Properties&) = delete;
  ~Properties() { gst_structure_free(values_); }

  void set(const char* name, const GValue* value) { gst_structure_set_value(values_, name, value); }
  // Null for a word of the head that has not been set.
  const GValue* get(const char* name) const { return gst_structure_get_value(values_, name); }

  bool is_default(const char* name) const;

  std::string text(const char* name) const;  // Of any kind of property. Empty for a null string.
  // A string, split at spaces and unquoted as a shell does. Throws InvalidInput.
  std::vector<std::string> words(const char* name) const;
  int integer(const char* name) const { return g_value_get_int(get(name)); }
  double number(const char* name) const { return g_value_get_double(get(name)); }
  bool flag(const char* name) const { return g_value_get_boolean(get(name)) != 0; }

 private:
  GObjectClass* type_;
  GstStructure* values_ = gst_structure_new_empty("properties");
};

Tags chosen_tags(const Properties& properties);

}  // namespace edgert::gstreamer
