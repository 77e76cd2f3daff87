# What `cmake --install` gives: both libraries and the headers, for find_package and pkg-config.
include(CMakePackageConfigHelpers)
find_package(Threads REQUIRED)

# The static library's objects again, so that nothing is compiled twice.
add_library(edgert_shared SHARED $<TARGET_OBJECTS:edgert>)
target_compile_features(edgert_shared INTERFACE cxx_std_17)
target_link_libraries(edgert_shared PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Hidden visibility alone still exports the standard library's template instances.
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_options(edgert_shared PRIVATE LINKER:--version-script=${exports})
set_target_properties(edgert_shared PROPERTIES
  OUTPUT_NAME edgert
  EXPORT_NAME edgert
  LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION}
  # Only source compatibility is promised, so each minor release has a name of its own.
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(edgert PROPERTIES EXPORT_NAME static)
set(headers ${PROJECT_SOURCE_DIR}/cpp/include)
set_target_properties(edgert edgert_shared PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES $<BUILD_INTERFACE:${headers}>)

# The installed names, for projects that use add_subdirectory().
add_library(edgert::edgert ALIAS edgert_shared)
add_library(edgert::static ALIAS edgert)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/edgert)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
install(TARGETS edgert edgert_shared EXPORT edgert
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${headers}/edgert TYPE INCLUDE)
install(EXPORT edgert NAMESPACE edgert:: FILE edgert-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(edgert-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/edgert-config.cmake ${PROJECT_BINARY_DIR}/edgert-config-version.cmake
  DESTINATION ${package_dir})

# Relative to the file itself, so that `--prefix` and moving the folder both work.
file(RELATIVE_PATH pc_to_headers
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/edgert.pc.in edgert.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/edgert.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
