find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
pybind11_add_module(_core NO_EXTRAS ${sources})
target_link_libraries(_core PRIVATE edgert)
# The module keeps its copy of the library to itself, so an embedder's own copy cannot clash with it.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
# These files take most of the build's time, and -O3 makes them no faster.
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)
# As one unit they would be compiled last, while the other cores wait.
set_target_properties(_core PROPERTIES UNITY_BUILD_BATCH_SIZE 10)
install(TARGETS _core LIBRARY DESTINATION edgert COMPONENT python)
