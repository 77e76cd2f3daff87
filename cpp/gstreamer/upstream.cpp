#include "upstream.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "parameter_sets.h"

namespace edgert::gstreamer {
namespace {

using Pad = std::unique_ptr<GstPad, void (*)(gpointer)>;
using Caps = std::unique_ptr<GstCaps, void (*)(GstCaps*)>;

constexpr std::size_t kMostPads = 256;  // Ends the walk in a pipeline that has a loop.

// The sink pad that feeds `source`. Null at a source element, and where several streams are mixed.
Pad only_input_of(GstPad* source) {
  std::vector<Pad> inputs;
  if (GstIterator* links = gst_pad_iterate_internal_links(source)) {
    const auto keep = [](const GValue* pad, gpointer kept) {
      static_cast<std::vector<Pad>*>(kept)->emplace_back(
          static_cast<GstPad*>(g_value_dup_object(pad)), gst_object_unref);
    };
    gst_iterator_foreach(links, keep, &inputs);
    gst_iterator_free(links);
  }
  return inputs.size() == 1 ? std::move(inputs[0]) : Pad(nullptr, gst_object_unref);
}

// The caps of each link on the way to the source, nearest first.
std::vector<Caps> caps_before(GstPad* sink) {
  std::vector<Caps> found;
  Pad source(gst_pad_get_peer(sink), gst_object_unref);
  for (std::size_t pads = 0; source && pads < kMostPads; ++pads) {
    if (GstCaps* caps = gst_pad_get_current_caps(source.get()))
      found.emplace_back(caps, [](GstCaps* each) { gst_caps_unref(each); });
    const Pad input = only_input_of(source.get());
    source.reset(input ? gst_pad_get_peer(input.get()) : nullptr);
  }
  return found;
}

const GstStructure* structure_of(const Caps& caps) { return gst_caps_get_structure(caps.get(), 0); }

bool is_of_type(const Caps& caps, const char* type) {
  return gst_structure_has_name(structure_of(caps), type) != 0;
}

// Empty unless the pipeline reads a regular file: a pipe's bytes could not be read twice.
std::string start_of_file(GstPad* sink) {
  const Text uri = source_uri(sink);
  const Text path(uri ? g_filename_from_uri(uri.get(), nullptr, nullptr) : nullptr, g_free);
  if (!path || g_file_test(path.get(), G_FILE_TEST_IS_REGULAR) == 0) return {};
  std::string start(std::size_t{4} << 20, '\0');
  std::ifstream file(path.get(), std::ios::binary);
  file.read(start.data(), static_cast<std::streamsize>(start.size()));
  start.resize(file.gcount());
  return start;
}

// In the decoder configuration of MP4 and Matroska (ISO 14496-15), each unit follows its length.
std::string configured_parameter_set(Codec codec, const GstStructure* caps) {
  const GValue* value = gst_structure_get_value(caps, "codec_data");
  if (value == nullptr || !GST_VALUE_HOLDS_BUFFER(value)) return {};
  GstBuffer* buffer = gst_value_get_buffer(value);
  std::string record(gst_buffer_get_size(buffer), '\0');
  gst_buffer_extract(buffer, 0, record.data(), record.size());
  if (codec == Codec::kH264) return record.size() > 8 ? record.substr(8) : "";
  const auto number_at = [&](std::size_t at) -> std::size_t {
    return at + 2 > record.size() ? 0 : GST_READ_UINT16_BE(record.data() + at);
  };
  for (std::size_t at = 23; at + 5 < record.size();) {  // Arrays, each of one type of unit.
    if (is_sequence_parameter_set(codec, &record[at + 5])) return record.substr(at + 5);
    std::size_t units = number_at(at + 1);
    for (at += 3; units > 0; --units) at += 2 + number_at(at);
  }
  return {};
}

std::string announced_parameter_set(Codec codec, const GstStructure* rtp_caps) {
  const gchar* list = gst_structure_get_string(
      rtp_caps, codec == Codec::kH264 ? "sprop-parameter-sets" : "sprop-sps");
  if (list == nullptr) return {};
  std::string first(list, std::strcspn(list, ","));
  gsize size = 0;
  if (first.size() > 1) g_base64_decode_inplace(first.data(), &size);
  return first.substr(0, size);
}

std::optional<SignalType> signal_type_before(GstPad* sink, Codec codec,
                                             const std::vector<Caps>& links) {
  for (const Caps& caps : links) {
    const std::string unit = is_of_type(caps, "application/x-rtp")
                                 ? announced_parameter_set(codec, structure_of(caps))
                                 : configured_parameter_set(codec, structure_of(caps));
    if (is_sequence_parameter_set(codec, unit)) return signal_type_in(codec, unit);
  }
  // A bare bitstream and MPEG-TS have it only in their data, which the decoder has taken by now.
  constexpr std::string_view kStartCode("\0\0\1", 3);
  const std::string start = start_of_file(sink);
  for (std::size_t at = 0; (at = start.find(kStartCode, at)) != std::string::npos;) {
    const std::string_view unit = std::string_view(start).substr(at += kStartCode.size());
    if (is_sequence_parameter_set(codec, unit)) return signal_type_in(codec, unit);
  }
  return std::nullopt;
}

// Not from a GstVideoInfo, which puts its own defaults in place of a colorimetry with any gap.
GstVideoColorimetry colors_in(const GstCaps* caps) {
  GstVideoColorimetry color{};
  if (const gchar* text = gst_structure_get_string(gst_caps_get_structure(caps, 0), "colorimetry"))
    gst_video_colorimetry_from_string(&color, text);
  return color;
}

}  // namespace

Text source_uri(GstPad* sink) {
  GstQuery* query = gst_query_new_uri();
  gchar* uri = nullptr;
  if (gst_pad_peer_query(sink, query) != 0) gst_query_parse_uri(query, &uri);
  gst_query_unref(query);
  return {uri, g_free};
}

GstVideoColorimetry colors_arriving_at(GstPad* sink, const GstCaps* caps) {
  const GstVideoColorimetry given = colors_in(caps);
  const std::vector<Caps> links = caps_before(sink);
  const auto encoded = std::find_if(links.begin(), links.end(), [](const Caps& link) {
    return !is_of_type(link, "video/x-raw");
  });
  if (encoded == links.begin() || encoded == links.end()) return given;
  // A converter fills the gaps of what it is given with defaults, and changes nothing by that.
  GstVideoInfo decoded;
  GstVideoInfo arriving;
  if (gst_video_info_from_caps(&decoded, (encoded - 1)->get()) == 0 ||
      gst_video_info_from_caps(&arriving, caps) == 0 ||
      decoded.colorimetry.range != arriving.colorimetry.range ||
      decoded.colorimetry.matrix != arriving.colorimetry.matrix) {
    return given;
  }
  GstVideoColorimetry color = colors_in((encoded - 1)->get());
  if (is_of_type(*encoded, "application/x-yuv4mpeg")) {
    const std::string start = start_of_file(sink);
    const bool full = start.find(" XCOLORRANGE=FULL") < start.find('\n');
    color.range = full ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_UNKNOWN;
    color.matrix = GST_VIDEO_COLOR_MATRIX_UNKNOWN;
  } else if (is_of_type(*encoded, "video/x-h264") || is_of_type(*encoded, "video/x-h265")) {
    const Codec codec = is_of_type(*encoded, "video/x-h264") ? Codec::kH264 : Codec::kHevc;
    if (const auto type = signal_type_before(sink, codec, links)) {
      color.range = type->full_range ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235;
      if (type->matrix) color.matrix = gst_video_color_matrix_from_iso(*type->matrix);
    }
  }
  return color;
}

}  // namespace edgert::gstreamer
