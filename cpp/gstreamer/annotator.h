// Answers as regions of interest on a buffer. regions.h reads them back.
#pragma once

#include "regions.h"

namespace edgert::gstreamer {

class Annotator {
 public:
  // `buffer` is writable. `pts` is that of the frame which gave the answers, and `placement` too.
  Annotator(GstBuffer* buffer, const Transform& placement, GstClockTime pts);

  // Detections become regions, and anything else goes on one that covers the picture.
  void attach(const Answer& answer);
  // The answer for one of the region_metas() that the buffer came with.
  void attach_to(std::size_t position, const Answer& answer);
  // After the last answer.
  void finish();

 private:
  using Meta = GstVideoRegionOfInterestMeta;

  Meta* add_region(const std::string& type, const Box& stored, Meta* parent);
  void add_detection(const Detection& found, Meta* parent);
  void add_answer(const Answer& answer, Meta* parent);
  Point shares_of(Point upright) const;

  GstBuffer* const buffer_;
  const Transform placement_;
  const GstClockTime pts_;
  const std::vector<Meta*> earlier_;
  int last_id_ = 0;
};

}  // namespace edgert::gstreamer
