target_sources(edgert PRIVATE
  backend.cpp
  file_metadata.cpp
  model_info.cpp
  runtime.cpp
)
