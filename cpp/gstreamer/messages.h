// Fields as the structures of bus messages.
#pragma once

#include <gst/gst.h>

#include <memory>

#include "edgert/fields.h"

namespace edgert::gstreamer {

struct FreeStructure {
  void operator()(GstStructure* structure) const { gst_structure_free(structure); }
};

using Message = std::unique_ptr<GstStructure, FreeStructure>;

// Names get dashes for underscores, and a null field is left out. A tensor becomes a GstBuffer that
// shares its memory.
Message to_message(const char* name, const NamedFields& fields);

}  // namespace edgert::gstreamer
