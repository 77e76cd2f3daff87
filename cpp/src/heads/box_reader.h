// Runs one reading of a detector: decodes, checks, suppresses, and places in the frame.
#pragma once

#include "heads/formats.h"

namespace edgert {

class BoxReader {
 public:
  // Throws InvalidInput if the labels, or the outputs' types, do not fit.
  BoxReader(Reading reading, const Clues& clues);

  Detections read(const std::vector<Tensor>& outputs, const Transform& transform);

 private:
  enum class Seen { kNothing, kPixels, kShares };

  Candidates decode(const std::vector<Tensor>& outputs, Size input);
  bool are_shares(const Candidates& found, Size input);
  Tensor prototypes_in(const std::vector<Tensor>& outputs) const;
  Suppress* suppression() const;
  // False if nothing of it is in the frame.
  bool clip(Detection& found, Size frame) const;

  Reading reading_;
  HeadOptions options_;
  Labels labels_;
  bool is_guess_;
  std::vector<Extent> extents_;  // Of the outputs that it reads, as far as they are fixed.
  Settled<Seen> units_;
};

}  // namespace edgert
