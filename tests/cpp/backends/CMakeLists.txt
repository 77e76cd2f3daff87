add_subdirectory(${PROJECT_SOURCE_DIR}/tests/stand_ins stand_ins)

edgert_test(contract_test contract_test.cpp failure_test.cpp rig.cpp)
add_dependencies(contract_test stand_ins)
target_link_libraries(contract_test PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(contract_test PRIVATE EDGERT_TEST_MODELS="${EDGERT_TEST_MODELS}"
  EDGERT_STAND_INS="${CMAKE_CURRENT_BINARY_DIR}/stand_ins")
