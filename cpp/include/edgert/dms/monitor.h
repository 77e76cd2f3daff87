#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "edgert/api.h"
#include "edgert/dms/events.h"
#include "edgert/dms/speed_log.h"
#include "edgert/model.h"
#include "edgert/session.h"
#include "edgert/task.h"

namespace edgert::dms {

// In frame coordinates. z is depth in the same pixels, growing away from the camera.
struct Landmark {
  float x = 0;
  float y = 0;
  float z = 0;
};

struct Eye {
  std::vector<Landmark> contour;  // 16 points: the lower lid corner to corner, then the upper.
  std::vector<Landmark> iris;     // Its centre, then four points on its rim.
  double aspect_ratio = 0;        // Lid gap over eye width.
};

// What one frame shows, and what follows from it. Without a face, the points are empty.
struct State : Assessment {
  bool face = false;
  std::optional<Box> box;           // Around the landmarks.
  std::vector<Landmark> landmarks;  // The 468 points of MediaPipe's face mesh.
  std::optional<Eye> left_eye;      // On the image's left. Unset if the head or the frame hides it.
  std::optional<Eye> right_eye;
  Signals signals;  // All that the assessment rests on.
};

// All but the points, which would be most of a line.
EDGERT_API void add_fields(Fields& fields, const State& state);
EDGERT_API void add_landmark_field(Fields& fields, const State& state);

struct MonitorOptions : Thresholds {
  // A folder with face_detector, face_trunk and face_parts as .onnx, .om or .nef, or with one NEF
  // that holds them all. face_mesh and eye may stand in for the last two. Empty:
  // default_models_dir().
  std::filesystem::path models;
  SessionOptions session;
  // In frame pixels. Only a face with its centre here is the driver's, and small ones are found.
  std::optional<Box> search_area;
  // Runs the mesh and both eyes on every frame, and not only on what has changed.
  bool full = false;
  // Judges closure in place of the lids' points. It is given a square around one eye, and returns
  // the probability that the eye is open, or two scores: closed, open.
  std::optional<Model> eye_model;
  // A recording's speeds, in place of Monitor::set_speed_kmh().
  std::optional<SpeedLog> speed;
};

// Where `edgert models fetch` puts the models: EDGERT_MODELS, or else edgert/models in the user's
// cache folder.
EDGERT_API std::filesystem::path default_models_dir();

// The inputs of face_parts, cut from face_trunk's outputs for one face. A monitor does this itself;
// it is for calibrating face_parts. Throws InvalidInput.
EDGERT_API NamedTensors face_parts_inputs(const NamedTensors& trunk_outputs);

// Follows one driver and raises events. It remembers the driver between frames, so use one for each
// camera. As a Task, its value is State, and the events of a dropped result move to the next.
class EDGERT_API Monitor : public Task {
 public:
  // Throws FileNotFound if a model is missing, and ModelError if one is not what its name says.
  explicit Monitor(const MonitorOptions& options = {});
  // For another camera: runs on the sessions of `loaded`, whose `models` and `session` replace
  // those in `options`. The two may run at once, and either may outlive the other.
  Monitor(const Monitor& loaded, const MonitorOptions& options);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor() override;

  const MonitorOptions& options() const;

  // A frame without a timestamp is taken to be captured now. Throws InvalidInput if such frames
  // come faster than a camera's do, since a recording's durations would be wrong.
  State operator()(const Frame& frame);
  // From any thread, without waiting for a frame's work. The speed counts from the next frame, for
  // speed_seconds. Throws InvalidInput if it is not finite, or if the options have a speed log.
  void set_speed_kmh(std::optional<double> speed);
  std::optional<double> speed_kmh() const;  // As last set.
  // Forgets the face, what was learned of it and every timer, as before a new recording.
  void reset();

  std::any process(const Frame& frame, TaskContext& context) override;
  void carry_over(const std::any& dropped, std::any& next) const override;
  std::optional<double> silence_limit() const override;
  std::any process_silence(double timestamp) override;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace edgert::dms
