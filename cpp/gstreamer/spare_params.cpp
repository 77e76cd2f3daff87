#include "spare_params.h"

#include <map>

namespace edgert::gstreamer {
namespace {

#if GST_CHECK_VERSION(1, 20, 0)
constexpr const char* kSparesMeta = "GstEdgertSpareParamsMeta";

GstStructure* find_spares(GstBuffer* buffer, bool add) {
  if (gst_meta_get_info(kSparesMeta) == nullptr) return nullptr;
  GstCustomMeta* meta = gst_buffer_get_custom_meta(buffer, kSparesMeta);
  if (meta == nullptr && add) meta = gst_buffer_add_custom_meta(buffer, kSparesMeta);
  return meta != nullptr ? gst_custom_meta_get_structure(meta) : nullptr;
}
#else
GstStructure* find_spares(GstBuffer* /*buffer*/, bool /*add*/) { return nullptr; }
#endif

// GLib keeps a field's name for ever, so the regions are entries of one array and not fields.
const GValue* spares_for(const GstStructure& spares, const GstVideoRegionOfInterestMeta& meta) {
  const GValue* regions = gst_structure_get_value(&spares, "regions");
  for (guint i = 0; regions != nullptr && i < gst_value_array_get_size(regions); ++i) {
    const GstStructure* region = gst_value_get_structure(gst_value_array_get_value(regions, i));
    int id = 0;
    guint type = 0;
    gst_structure_get_int(region, "id", &id);
    gst_structure_get_uint(region, "type", &type);
    if (id == meta.id && type == meta.roi_type) return gst_structure_get_value(region, "params");
  }
  return nullptr;
}

void append_structure(GValue& array, GstStructure* taken) {
  GValue item = G_VALUE_INIT;
  g_value_take_boxed(g_value_init(&item, GST_TYPE_STRUCTURE), taken);
  gst_value_array_append_and_take_value(&array, &item);
}

}  // namespace

void register_spare_params() {
#if GST_CHECK_VERSION(1, 20, 0)
  const gchar* no_tags = nullptr;
  if (gst_meta_get_info(kSparesMeta) == nullptr)
    gst_meta_register_custom(kSparesMeta, &no_tags, nullptr, nullptr, nullptr);
#endif
}

void keep_spare_params(GstBuffer* buffer, const std::vector<GstVideoRegionOfInterestMeta*>& metas) {
  GstStructure* spares = metas.empty() ? nullptr : find_spares(buffer, /*add=*/true);
  if (spares == nullptr) return;
  std::map<int, int> uses;
  for (const auto* meta : metas) ++uses[meta->id];
  GValue regions = G_VALUE_INIT;
  g_value_init(&regions, GST_TYPE_ARRAY);
  for (const auto* meta : metas) {
    if (uses[meta->id] > 1) continue;
    GValue params = G_VALUE_INIT;
    g_value_init(&params, GST_TYPE_ARRAY);
    for (const GList* each = meta->params; each != nullptr; each = each->next)
      append_structure(params, gst_structure_copy(static_cast<GstStructure*>(each->data)));
    GstStructure* region = gst_structure_new("region", "id", G_TYPE_INT, meta->id, "type",
                                             G_TYPE_UINT, meta->roi_type, nullptr);
    gst_structure_take_value(region, "params", &params);
    append_structure(regions, region);
  }
  gst_structure_take_value(spares, "regions", &regions);
}

std::vector<const GstStructure*> params_of(GstBuffer* buffer,
                                           const GstVideoRegionOfInterestMeta& meta) {
  std::vector<const GstStructure*> params;
  for (const GList* each = meta.params; each != nullptr; each = each->next)
    params.push_back(static_cast<const GstStructure*>(each->data));
  const GstStructure* spares = params.empty() ? find_spares(buffer, /*add=*/false) : nullptr;
  const GValue* kept = spares != nullptr ? spares_for(*spares, meta) : nullptr;
  for (guint i = 0; kept != nullptr && i < gst_value_array_get_size(kept); ++i)
    params.push_back(gst_value_get_structure(gst_value_array_get_value(kept, i)));
  return params;
}

}  // namespace edgert::gstreamer
