target_sources(edgert PRIVATE
  job.cpp
  lane.cpp
  model_batch.cpp
  scheduler.cpp
  stage_times.cpp
  stream.cpp
  task.cpp
  timeline.cpp
)
