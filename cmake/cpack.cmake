# `cpack` in the build folder: an archive that runs wherever it is unpacked, and a Debian package.
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "An inference runtime for edge cameras")
set(CPACK_PACKAGE_DESCRIPTION "edgert-run, the library with its headers, and the GStreamer elements.")
set(CPACK_PACKAGE_CONTACT "The edgert project" CACHE STRING "The Debian package's maintainer")
set(CPACK_SYSTEM_NAME linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
# Not the Python module, which goes into wheels.
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} edgert library / ${PROJECT_BINARY_DIR} edgert runner /)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION video)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)  # Else CPack asks the host's dpkg.
endif()
# Not by dpkg-shlibdeps, which would make GStreamer a requirement, and cannot read a cross-build.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -dM -E -include cstddef -x c++ /dev/null
  OUTPUT_VARIABLE macros ERROR_QUIET)
if(macros MATCHES "__GLIBC_MINOR__ ([0-9]+)")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.${CMAKE_MATCH_1})")
  if(macros MATCHES "_GLIBCXX_RELEASE ([0-9]+)")
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libstdc++6 (>= ${CMAKE_MATCH_1})")
  endif()
endif()
if(TARGET edgert-run-gstreamer)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "gstreamer1.0-plugins-base, gstreamer1.0-plugins-good, gstreamer1.0-plugins-bad, gstreamer1.0-libav")
endif()
file(WRITE ${PROJECT_BINARY_DIR}/deb/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/deb/triggers)
include(CPack)
