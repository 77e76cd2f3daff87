# Strict stand-ins for the vendors' C libraries. They share no code with edgert. Each exports only
# the functions that edgert calls, so using another fails until its rules are modelled here.
cmake_minimum_required(VERSION 3.18...4.1)
project(stand_ins LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET default)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-O0)
include_directories(.)

add_library(stand_in_common OBJECT harness.cpp words.cpp)
add_library(stand_in_acl_runtime OBJECT acl/memory.cpp acl/runtime.cpp)
add_library(stand_in_acl_models OBJECT acl/datasets.cpp acl/execution.cpp acl/models.cpp)
add_library(stand_in_plus OBJECT plus/descriptors.cpp plus/devices.cpp plus/inference.cpp plus/npu.cpp)
add_custom_target(stand_ins)

# Builds <folder>/lib<name>.so from OBJECTS, without the symbols that an old release LACKS.
function(stand_in folder name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "OBJECTS;LACKS")
  set(target ${folder}_${name})
  add_library(${target} SHARED)
  target_link_libraries(${target} PRIVATE ${arg_OBJECTS} ${CMAKE_DL_LIBS})
  # With a soname, a copy that one test has loaded would be found by the next test's search.
  set_target_properties(${target} PROPERTIES NO_SONAME ON
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  if(arg_LACKS)
    set(script ${CMAKE_CURRENT_BINARY_DIR}/${folder}.map)
    file(GENERATE OUTPUT ${script} CONTENT "{ local: ${arg_LACKS}; };\n")
    target_link_options(${target} PRIVATE LINKER:--version-script=${script})
  endif()
  add_dependencies(stand_ins ${target})
endfunction()

set(acl stand_in_common stand_in_acl_runtime stand_in_acl_models)
stand_in(acl ascendcl OBJECTS ${acl})
stand_in(acl_old ascendcl OBJECTS ${acl} LACKS
  aclGetRecentErrMsg aclrtGetSocName aclrtSynchronizeStreamWithTimeout aclmdlGetInputDimsRange
  aclmdlSetDatasetTensorDesc aclmdlGetDatasetTensorDesc)
stand_in(acl_split acl_rt OBJECTS stand_in_common stand_in_acl_runtime)
set_target_properties(acl_split_acl_rt PROPERTIES NO_SONAME OFF)  # Its other half links to it.
stand_in(acl_split acl_mdl OBJECTS stand_in_acl_models acl_split_acl_rt)
stand_in(plus3 kplus OBJECTS stand_in_common stand_in_plus)
stand_in(plus2 kplus OBJECTS stand_in_common stand_in_plus LACKS kp_release_float_node_output)
