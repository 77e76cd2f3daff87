target_sources(edgert PRIVATE
  registry.cpp
)
add_subdirectory(ort)
