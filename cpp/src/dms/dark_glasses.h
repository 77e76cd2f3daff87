#pragma once

#include <array>
#include <optional>

#include "dms/measures.h"
#include "dms/patch.h"

namespace edgert::dms {

// Tells dark glasses from eyes. The mesh draws eyes on any lens, and reflections give them
// contrast, so it goes by the skin below the eyes. A lens darkens or tints that, and not the cheek.
class DarkGlasses {
 public:
  DarkGlasses();

  // `seen` says which of the left and the right eye are in view.
  void look(const Frame& frame, const Points& mesh, const std::array<bool, 2>& seen, double now);
  bool worn() const { return worn_; }

 private:
  // How bright it is below one eye, as a share of the cheek, less what it differs in colour.
  double clearness(const Frame& frame, const Region& strip) const;
  double tint(const Frame& frame, const Region& strip) const;

  Sampler grey_;
  Preprocess color_;
  std::optional<double> clearness_;  // Smoothed.
  double time_ = 0;
  bool worn_ = false;
};

}  // namespace edgert::dms
