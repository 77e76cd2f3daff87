target_sources(edgert PRIVATE
  backend.cpp
  buffers.cpp
  context.cpp
  description.cpp
  loaded_model.cpp
  om_header.cpp
  runtime.cpp
)
