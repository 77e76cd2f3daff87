target_sources(edgert PRIVATE
  stage_times.cpp
  stream.cpp
  task.cpp
)
