#include "annotator.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "edgert/tracker.h"
#include "messages.h"
#include "spare_params.h"

namespace edgert::gstreamer {
namespace {

std::string label_or_number(const std::string& label, int index) {
  if (label.empty()) return concat("class ", index);
  const std::unique_ptr<char, decltype(&g_free)> valid(g_utf8_make_valid(label.c_str(), -1),
                                                       g_free);
  return valid.get();
}

// DL Streamer's fields for the best class, and the arrays of the bus for all that were listed.
Message class_param(const Answer& answer, const Classes& classes) {
  Message param = to_message(kClassParam, fields_of(answer, Form::kMessage));
  if (classes.items.empty()) return param;
  const ClassScore& best = classes.items.front();
  const std::string label =
      label_or_number(classes.labels.empty() ? "" : classes.labels.front(), best.index);
  gst_structure_set(param.get(), "label", G_TYPE_STRING, label.c_str(), "label_id", G_TYPE_INT,
                    best.index, "confidence", G_TYPE_DOUBLE, double{best.score}, nullptr);
  return param;
}

}  // namespace

Annotator::Annotator(GstBuffer* buffer, const Transform& placement, GstClockTime pts)
    : buffer_(buffer), placement_(placement), pts_(pts), earlier_(region_metas(buffer)) {
  // Another element's ids may be as large as an int allows.
  constexpr int kLargestFollowed = G_MAXINT / 2;
  for (Meta* meta : earlier_) {
    if (meta->id < kLargestFollowed) last_id_ = std::max(last_id_, meta->id);
    if (meta->params != nullptr) continue;
    for (const GstStructure* spare : params_of(buffer, *meta))
      gst_video_region_of_interest_meta_add_param(meta, gst_structure_copy(spare));
  }
}

void Annotator::attach(const Answer& answer) {
  Meta* parent = nullptr;
  if (!std::holds_alternative<Detections>(answer)) {
    const Size size = placement_.tensor_size();
    const Box whole{0, 0, static_cast<double>(size.width), static_cast<double>(size.height)};
    parent = add_region(kFrameRegion, placement_.box_to_frame(whole), nullptr);
    gst_video_region_of_interest_meta_add_param(
        parent, gst_structure_new(kOwnParam, "pts", G_TYPE_UINT64, pts_, nullptr));
  }
  add_answer(answer, parent);
}

void Annotator::attach_to(std::size_t position, const Answer& answer) {
  add_answer(answer, earlier_.at(position));
}

void Annotator::finish() { keep_spare_params(buffer_, region_metas(buffer_)); }

Annotator::Meta* Annotator::add_region(const std::string& type, const Box& stored, Meta* parent) {
  const auto pixel = [](double at, int side) {
    return static_cast<guint>(std::lround(std::clamp<double>(at, 0, side)));
  };
  const auto [width, height] = placement_.frame_size();
  const guint left = pixel(stored.x1, width);
  const guint top = pixel(stored.y1, height);
  Meta* meta = gst_buffer_add_video_region_of_interest_meta(buffer_, type.c_str(), left, top,
                                                            pixel(stored.x2, width) - left,
                                                            pixel(stored.y2, height) - top);
  if (parent != nullptr && parent->id <= 0) parent->id = ++last_id_;
  meta->id = ++last_id_;
  meta->parent_id = parent != nullptr ? parent->id : 0;
  return meta;
}

Point Annotator::shares_of(Point upright) const {
  const Point stored = placement_.to_frame(upright);
  return {stored.x / placement_.frame_size().width, stored.y / placement_.frame_size().height};
}

void Annotator::add_detection(const Detection& found, Meta* parent) {
  const Box stored = placement_.box_to_frame(found.bounds());
  Meta* meta = add_region(label_or_number(found.label, found.index), stored, parent);
  const auto [width, height] = placement_.frame_size();
  gst_video_region_of_interest_meta_add_param(
      meta, gst_structure_new(kDetectionParam, "confidence", G_TYPE_DOUBLE, double{found.score},
                              "label_id", G_TYPE_INT, found.index, "x_min", G_TYPE_DOUBLE,
                              stored.x1 / width, "y_min", G_TYPE_DOUBLE, stored.y1 / height,
                              "x_max", G_TYPE_DOUBLE, stored.x2 / width, "y_max", G_TYPE_DOUBLE,
                              stored.y2 / height, nullptr));
  if (found.track.value_or(kUnconfirmed) != kUnconfirmed) {
    const int id = static_cast<int>((*found.track - 1) % G_MAXINT + 1);
    gst_video_region_of_interest_meta_add_param(
        meta, gst_structure_new(kTrackParam, "id", G_TYPE_INT, id, nullptr));
  }

  NamedFields shape;
  if (!found.keypoints.empty()) {
    FieldList values;
    for (const Keypoint& each : found.keypoints) {
      const Point at = shares_of({each.x, each.y});
      values.insert(values.end(), {at.x, at.y, double{each.score}});
    }
    shape.push_back({"keypoints", std::move(values)});
  }
  if (found.angle) {
    FieldList values;
    for (const Point corner : corners_of(found.region())) {
      const Point at = shares_of(corner);
      values.insert(values.end(), {at.x, at.y});
    }
    shape.push_back({"outline", std::move(values)});
  }
  Message own = to_message(kOwnParam, shape);
  gst_structure_set(own.get(), "pts", G_TYPE_UINT64, pts_, nullptr);
  gst_video_region_of_interest_meta_add_param(meta, own.release());
  if (found.then) add_answer(*found.then, meta);
}

void Annotator::add_answer(const Answer& answer, Meta* parent) {
  if (const auto* found = std::get_if<Detections>(&answer)) {
    for (const Detection& each : found->items) add_detection(each, parent);
    return;
  }
  const auto* classes = std::get_if<Classes>(&answer);
  Message param = classes != nullptr
                      ? class_param(answer, *classes)
                      : to_message("edgert-answer", fields_of(answer, Form::kMessage));
  gst_video_region_of_interest_meta_add_param(parent, param.release());
}

}  // namespace edgert::gstreamer
