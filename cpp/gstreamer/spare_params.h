// GStreamer's converters and scalers keep a region of interest, but drop its parameters. A meta
// that they copy whole holds spares, so that edgert's own elements may come after one. That meta
// needs GStreamer 1.20; before it, there are no spares.
#pragma once

#include <gst/video/video.h>

#include <vector>

namespace edgert::gstreamer {

// Once in a process, before keep_spare_params().
void register_spare_params();

// Copies the parameters of each region that has an id of its own. `buffer` is writable.
void keep_spare_params(GstBuffer* buffer, const std::vector<GstVideoRegionOfInterestMeta*>& metas);

// The region's own, or else its spares. They belong to the buffer.
std::vector<const GstStructure*> params_of(GstBuffer* buffer,
                                           const GstVideoRegionOfInterestMeta& meta);

}  // namespace edgert::gstreamer
