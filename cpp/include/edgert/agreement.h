// Whether two models give the same answers. It needs no labels.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "edgert/answer.h"
#include "edgert/api.h"
#include "edgert/head.h"
#include "edgert/tensor.h"

namespace edgert {

// Counts of findings, which add up over frames. A finding is a detection, the best class, the area
// of a mask's class other than 0, or a tensor's response. A clear one cannot be put down to noise:
// a detection a third of the way from the threshold to 1, a class without a near rival, an area
// that differs by more than 0.5% of the frame.
struct EDGERT_API Agreement {
  std::int64_t kept = 0;   // The reference's findings that the candidate has too.
  std::int64_t lost = 0;   // Its clear ones that the candidate lacks.
  std::int64_t added = 0;  // The candidate's clear ones that the reference lacks.
  std::int64_t faded = 0;  // As `lost` and `added`, for those that are not clear.
  std::int64_t risen = 0;
  std::int64_t clear = 0;  // The reference's clear findings, kept or lost.
  double overlap = 0;      // The IoU of the kept ones, summed. One without an area counts 1.
  double score_shift = 0;  // How far their scores have moved, either way, summed.

  std::int64_t found() const { return kept + lost + faded; }  // By the reference.
  Agreement& operator+=(const Agreement& more);
};

// One frame's answers. Detections match by class, an IoU of 0.5, and their points and masks; a
// mask's classes by an IoU of 0.7; classes by rank, which needs k of 2 or more to see a near tie;
// raw outputs by their responses. `head` is the reference's options(), for its threshold. Throws
// InvalidInput if the answers differ in kind or size.
EDGERT_API Agreement match(const Answer& reference, const Answer& candidate,
                           const HeadOptions& head);

// For each channel of an output whose meaning is unknown. A channel responds where it rises half a
// unit or more above an even background, as a map of scores or of their logits does.
EDGERT_API std::vector<Agreement> match_responses(const Tensor& reference, const Tensor& candidate);

inline constexpr double kLeastKept = 0.96;
// Responses lie before any threshold or suppression, and so vary more than answers.
inline constexpr double kLeastKeptResponses = 0.75;

// Why the candidate's answers do not hold, or nothing if they do. It must keep `least_kept` of the
// clear findings, add no more than it may lose, and not drift in the others or in their overlap.
// If found() is 0 the frames prove nothing, which is the caller's to refuse.
EDGERT_API std::vector<std::string> faults_of(const Agreement& total,
                                              double least_kept = kLeastKept);

}  // namespace edgert
