# A project of its own, built against the installed package:
#
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/examples
cmake_minimum_required(VERSION 3.18)
project(edgert_examples LANGUAGES CXX)

find_package(edgert 0.1 REQUIRED)

add_executable(camera_loop camera_loop.cpp)
target_link_libraries(camera_loop PRIVATE edgert::edgert)
