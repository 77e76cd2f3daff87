set(EDGERT_GTEST_SOURCE "" CACHE PATH "GoogleTest's source, for targets that have no build of it")
set(EDGERT_TEST_MODELS "" CACHE PATH "The folder that tests/python/support/tiny_models.py wrote")
set(EDGERT_TEST_GRAPHS "" CACHE PATH "The folder that tests/python/support/random_graphs wrote")
set(EDGERT_ORT_INCLUDE "" CACHE PATH "The folder of onnxruntime_c_api.h, to check our slot table")

if(EDGERT_GTEST_SOURCE)
  set(BUILD_GMOCK OFF)
  set(INSTALL_GTEST OFF)
  add_subdirectory(${EDGERT_GTEST_SOURCE} googletest EXCLUDE_FROM_ALL)
  target_compile_options(gtest PRIVATE -O0 -w)
else()
  find_package(GTest REQUIRED)
endif()

function(edgert_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE edgert GTest::gtest_main)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src ${PROJECT_SOURCE_DIR}/tests/cpp)
  target_compile_options(${name} PRIVATE -O0)  # Quicker to build; the library does the work.
  # In two halves, so that the longest does not leave a core idle.
  foreach(half 0 1)
    add_test(NAME ${name}_${half} COMMAND ${name} --gtest_brief=1)
    set_tests_properties(${name}_${half} PROPERTIES TIMEOUT 600
      ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=${half}")
  endforeach()
endfunction()

# Needs nothing but the processor, so it also runs under an emulator.
edgert_test(preprocess_test data/fields_test.cpp data/frame_test.cpp data/recipe_test.cpp
  allocations.cpp preprocess/allocation_test.cpp preprocess/kernels_test.cpp preprocess/npu_layout_test.cpp
  tracking/tracker_test.cpp)
add_library(sixteen_lanes OBJECT engine/sixteen_lanes.cpp)
target_include_directories(sixteen_lanes PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
target_compile_options(sixteen_lanes PRIVATE -O0)
edgert_test(engine_kernels_test engine/kernels_test.cpp $<TARGET_OBJECTS:sixteen_lanes>)
edgert_test(dms_test dms/dms_test.cpp)

if(EDGERT_TEST_GRAPHS)
  edgert_test(graphs_test engine/graphs_test.cpp allocations.cpp fuzz/parsers.cpp
    $<TARGET_OBJECTS:sixteen_lanes>)
  target_compile_definitions(graphs_test PRIVATE EDGERT_TEST_GRAPHS="${EDGERT_TEST_GRAPHS}")
  # Those ran on the fastest instruction set. Where that is AVX-512, AVX2 needs asking for.
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    foreach(isa scalar avx2)
      add_test(NAME graphs_on_${isa} COMMAND graphs_test --gtest_brief=1 --gtest_filter=*Match*)
      set_tests_properties(graphs_on_${isa} PROPERTIES TIMEOUT 600 ENVIRONMENT EDGERT_ISA=${isa})
    endforeach()
  endif()
endif()

if(EDGERT_TEST_MODELS)
  edgert_test(runtime_test embedding/c_test.cpp fuzz/outline_test.cpp fuzz/parsers.cpp fuzz/parsers_test.cpp
    runtime/session_test.cpp)
  target_compile_definitions(runtime_test PRIVATE EDGERT_TEST_MODELS="${EDGERT_TEST_MODELS}")
  add_subdirectory(backends)
  edgert_test(stream_test
    stream/hooks_test.cpp stream/model_test.cpp stream/pipeline_test.cpp stream/stream_test.cpp
    stream/workers_test.cpp)
  target_compile_definitions(stream_test PRIVATE EDGERT_TEST_MODELS="${EDGERT_TEST_MODELS}")
  if(EDGERT_BUILD_BENCHMARKS)
    add_test(NAME benchmark_runs COMMAND edgert_benchmark ${EDGERT_TEST_MODELS}/classifier.onnx 2)
  endif()
endif()

if(EDGERT_ORT_INCLUDE)
  add_library(ort_slots_check OBJECT backends/ort_slots_check.cpp)
  target_compile_options(ort_slots_check PRIVATE -Wno-ignored-attributes)
  target_include_directories(ort_slots_check PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
  target_include_directories(ort_slots_check SYSTEM PRIVATE ${EDGERT_ORT_INCLUDE})
endif()
