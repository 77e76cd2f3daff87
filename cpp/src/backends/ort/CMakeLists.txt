target_sources(edgert PRIVATE
  backend.cpp
  engine_cache.cpp
  file_outline.cpp
  loader.cpp
  log_capture.cpp
  model_info.cpp
  placement.cpp
  probe_model.cpp
  provider_setup.cpp
  providers.cpp
  runtime.cpp
)
