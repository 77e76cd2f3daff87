find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(GSTREAMER QUIET IMPORTED_TARGET gstreamer-video-1.0>=1.16)
endif()
if(NOT GSTREAMER_FOUND)
  message(STATUS "Leaving out edgertinfer: pkg-config finds no gstreamer-video-1.0")
  return()
endif()

add_library(gstedgert MODULE
  buffers.cpp
  element.cpp
  messages.cpp
  properties.cpp
  runner.cpp
  tasks.cpp
)
target_include_directories(gstedgert PRIVATE ../src)
target_compile_definitions(gstedgert PRIVATE VERSION="${PROJECT_VERSION}" PACKAGE="edgert")
# The plugin keeps its own copy of the library, so that it is one file and cannot clash with the host's.
target_link_libraries(gstedgert PRIVATE edgert PkgConfig::GSTREAMER)
target_link_options(gstedgert PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS gstedgert DESTINATION ${CMAKE_INSTALL_LIBDIR}/gstreamer-1.0 COMPONENT library)
