cmake_minimum_required(VERSION 3.18)
project(consumer LANGUAGES CXX)

add_subdirectory(../../examples examples)

find_package(edgert 1.0 QUIET)
if(edgert_FOUND)
  message(FATAL_ERROR "edgert ${edgert_VERSION} passed for a later major version")
endif()
find_package(edgert REQUIRED)
add_executable(static_consumer consumer.cpp)
target_link_libraries(static_consumer PRIVATE edgert::static)
