target_sources(edgert PRIVATE
  model_file.cpp
  registry.cpp
  shared_library.cpp
  source_names.cpp
)
add_subdirectory(ascend)
add_subdirectory(kneron)
add_subdirectory(ort)
