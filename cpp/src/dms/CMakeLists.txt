target_sources(edgert PRIVATE
  cascade.cpp
  detector.cpp
  monitor.cpp
  stage.cpp
)
