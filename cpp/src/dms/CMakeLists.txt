target_sources(edgert PRIVATE
  calibration.cpp
  cascade.cpp
  detector.cpp
  event_detector.cpp
  eye_tracker.cpp
  face_models.cpp
  measures.cpp
  monitor.cpp
  patch.cpp
  stage.cpp
  thresholds.cpp
  timers.cpp
)
