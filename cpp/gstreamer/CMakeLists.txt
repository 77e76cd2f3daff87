find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(GSTREAMER QUIET IMPORTED_TARGET GLOBAL gstreamer-video-1.0>=1.16)
  pkg_check_modules(PANGOCAIRO QUIET IMPORTED_TARGET pangocairo)
endif()
if(NOT GSTREAMER_FOUND)
  message(STATUS "Leaving out edgertinfer: pkg-config finds no gstreamer-video-1.0")
  return()
endif()

# Reading buffers, their tags and their regions. It knows no element.
set(frame_sources buffers.cpp parameter_sets.cpp regions.cpp spare_params.cpp tags.cpp upstream.cpp)
add_library(edgert_gstreamer_frames STATIC ${frame_sources})
target_include_directories(edgert_gstreamer_frames PUBLIC . ../src)
target_link_libraries(edgert_gstreamer_frames PUBLIC edgert PkgConfig::GSTREAMER)

# A plugin keeps its own copy of the library, so that it is one file and cannot clash with the host's.
function(edgert_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_compile_definitions(${name} PRIVATE VERSION="${PROJECT_VERSION}" PACKAGE="edgert")
  target_link_libraries(${name} PRIVATE edgert_gstreamer_frames)
  target_link_options(${name} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  install(TARGETS ${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/gstreamer-1.0 COMPONENT library)
endfunction()

file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${frame_sources})
edgert_plugin(gstedgert ${sources})

# Apart, so that a board without Pango can still load edgertinfer.
if(PANGOCAIRO_FOUND)
  edgert_plugin(gstedgertoverlay overlay/element.cpp overlay/drawing.cpp)
  target_link_libraries(gstedgertoverlay PRIVATE PkgConfig::PANGOCAIRO)
else()
  message(STATUS "Leaving out edgertoverlay: pkg-config finds no pangocairo")
endif()
