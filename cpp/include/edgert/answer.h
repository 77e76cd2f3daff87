// What a head makes of a model's outputs. Coordinates are in the frame's upright pixels.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "edgert/api.h"
#include "edgert/fields.h"
#include "edgert/geometry.h"
#include "edgert/tensor.h"

namespace edgert {

struct Classes;
struct Detections;
struct Mask;

// NamedTensors is the `raw` head's answer: every output as it is.
using Answer = std::variant<Classes, Detections, Mask, NamedTensors>;

struct ClassScore {
  int index = 0;
  float score = 0;
};

struct Classes {
  std::vector<ClassScore> items;    // Best first.
  std::vector<std::string> labels;  // One for each item, or empty if the head has no labels.
};

struct Keypoint {
  double x = 0;
  double y = 0;
  float score = 1;  // Stays 1 if the model gives none.
};

// The part of a frame that holds an object's mask.
struct MaskPatch {
  int left = 0;
  int top = 0;
  Tensor pixels;  // bool (height, width), all within the frame. It may have no pixels.
};

// The pixels of one object, worked out when they are first read. Safe to read from several
// threads; copies share the work.
class EDGERT_API InstanceMask {
 public:
  InstanceMask(Size frame_size, std::function<MaskPatch()> make_patch);

  Size frame_size() const;
  const MaskPatch& patch() const;
  // A new bool (height, width) of the whole frame.
  Tensor whole() const;
  // Writes the patch into such an array, and leaves the rest of it alone.
  void paste_into(std::uint8_t* frame_pixels) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

struct EDGERT_API Detection {
  // Clipped to the frame. With an `angle`, it is the rectangle before it is turned, unclipped.
  Box box;
  float score = 0;
  int index = 0;  // The class.
  // NOLINTBEGIN(readability-redundant-member-init): lets {box, score, index} compile unwarned.
  std::string label{};  // Empty if the head has no labels.
  std::vector<Keypoint> keypoints{};
  std::optional<double> angle{};  // Degrees about the box's centre, clockwise on screen.
  std::optional<InstanceMask> mask{};
  std::optional<std::int64_t> track{};   // A tracker's id; -1 while it is unconfirmed.
  std::shared_ptr<const Answer> then{};  // A second stage's answer for region().
  // NOLINTEND(readability-redundant-member-init)

  // The box with its angle.
  Region region() const;
  // The upright box around region(): `box` itself, unless there is an angle.
  Box bounds() const;
};

struct Detections {
  std::vector<Detection> items;  // Best first.
  Size frame_size;
  // What each item has. These hold for an empty scene too, so its arrays keep their shapes.
  int keypoint_count = 0;
  bool has_labels = false;
  bool has_angles = false;
  bool has_masks = false;
  bool has_tracks = false;
  bool has_then = false;
};

// Marks the pixels of a mask that the model did not see, such as those outside a centre crop.
inline constexpr std::uint8_t kUnseen = 255;

struct ClassShare {
  int index = 0;
  double share = 0;  // Of all the frame's pixels.
};

struct EDGERT_API Mask {
  Tensor classes;                   // uint8 (height, width): the class of every frame pixel.
  std::vector<std::string> labels;  // Each class's name at its number, or empty.

  // The classes that are there, in order of number.
  std::vector<ClassShare> shares() const;
  // The name of a class, or "class 12" if it has none.
  std::string label(int index) const;
};

EDGERT_API void add_fields(Fields& fields, const Answer& answer);

// For a person: "dog 0.91 at [12, 40, 200, 310], cat 0.52 at [...]", or "nothing".
EDGERT_API std::string to_string(const Answer& answer);

}  // namespace edgert
