set(EDGERT_FACE_MODELS "" CACHE PATH "A folder from `edgert models fetch`, to install with edgert-run")

set(module edgert-run-gstreamer)
set(modules_dir ${CMAKE_INSTALL_LIBDIR}/edgert)
set(models_dir ${CMAKE_INSTALL_DATADIR}/edgert/models)
# The program finds both from its own place, so the installed folder can be moved.
file(RELATIVE_PATH to_modules ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/edgert)
file(RELATIVE_PATH to_models ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/edgert/models)

file(GLOB sources CONFIGURE_DEPENDS *.cpp sources/*.cpp)
add_executable(edgert-run ${sources})
target_include_directories(edgert-run PRIVATE .)
target_compile_definitions(edgert-run PRIVATE EDGERT_MODULE_NAME="lib${module}.so"
  EDGERT_MODULES_FROM_PROGRAM="${to_modules}" EDGERT_MODELS_FROM_PROGRAM="${to_models}")
# None of its own code is in the way of a frame's pixels, and this halves its build.
target_compile_options(edgert-run PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(edgert-run PRIVATE edgert Threads::Threads ${CMAKE_DL_LIBS})
install(TARGETS edgert-run COMPONENT runner)
install(FILES ${PROJECT_SOURCE_DIR}/examples/edgert-dms.service ${PROJECT_SOURCE_DIR}/LICENSE
  TYPE DOC COMPONENT runner)
if(EDGERT_FACE_MODELS)
  install(DIRECTORY ${EDGERT_FACE_MODELS}/ DESTINATION ${models_dir} COMPONENT runner)
endif()

# Only this module links to GStreamer, so the program starts on a machine without it.
if(TARGET edgert_gstreamer_frames)
  file(GLOB sources CONFIGURE_DEPENDS gstreamer/*.cpp)
  add_library(${module} MODULE ${sources})
  target_include_directories(${module} PRIVATE .)
  target_compile_options(${module} PRIVATE $<$<CONFIG:Release>:-O1>)
  target_link_libraries(${module} PRIVATE edgert_gstreamer_frames)
  target_link_options(${module} PRIVATE LINKER:--exclude-libs,ALL)
  add_dependencies(edgert-run ${module})
  install(TARGETS ${module} DESTINATION ${modules_dir} COMPONENT runner)
endif()
