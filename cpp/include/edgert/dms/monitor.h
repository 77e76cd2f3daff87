#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "edgert/api.h"
#include "edgert/names.h"
#include "edgert/session.h"
#include "edgert/task.h"

namespace edgert::dms {

// In frame coordinates. z is depth in the same pixels, growing away from the camera.
struct Landmark {
  float x = 0;
  float y = 0;
  float z = 0;
};

// Eyes that cannot be seen are kUnknown: never open, never closed.
enum class Eyes { kUnknown, kOpen, kClosed };

struct Eye {
  std::vector<Landmark> contour;  // 16 points: the lower lid corner to corner, then the upper.
  std::vector<Landmark> iris;     // Its centre, then four points on its rim.
  double aspect_ratio = 0;        // Lid gap over eye width.
};

// What one frame shows. Without a face, the rest is empty.
struct State {
  bool face = false;
  std::optional<Box> box;           // Around the landmarks.
  std::vector<Landmark> landmarks;  // The 468 points of MediaPipe's face mesh.
  std::optional<Eye> left_eye;      // On the image's left.
  std::optional<Eye> right_eye;
  std::optional<double> openness;  // 0 at the closed level to 1 at the open level.
  Eyes eyes = Eyes::kUnknown;
};

struct MonitorOptions {
  std::filesystem::path models;  // Empty: default_models_dir().
  SessionOptions session;
  double open_level = 0.30;    // The aspect ratio of an open eye...
  double closed_level = 0.07;  // ...and of a closed one, which never reaches zero.
  double close_below = 0.4;    // The openness at which open eyes become closed...
  double open_above = 0.55;    // ...and at which they open again. The gap stops flicker.
};

// Where `edgert models fetch` puts the models: EDGERT_MODELS, or else edgert/models in the user's
// cache folder.
EDGERT_API std::filesystem::path default_models_dir();

// Follows one driver's face and eyes. It remembers the face between frames, so use one for each
// camera. As a Task, its value is State.
class EDGERT_API Monitor : public Task {
 public:
  // Throws FileNotFound if a model is missing, and ModelError if one is not what its name says.
  explicit Monitor(const MonitorOptions& options = {});
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor() override;

  State operator()(const Frame& frame);
  // Forgets the face, as before a new recording.
  void reset();

  std::any process(const Frame& frame, TaskContext& context) override;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace edgert::dms
