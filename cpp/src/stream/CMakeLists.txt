target_sources(edgert PRIVATE
  job.cpp
  lane.cpp
  scheduler.cpp
  stage_times.cpp
  stream.cpp
  task.cpp
  timeline.cpp
)
