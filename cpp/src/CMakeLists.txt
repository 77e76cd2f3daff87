find_package(Threads REQUIRED)

# Each folder uses only those above it.
set(folders
  base
  data
  simd
  preprocess
  heads
  tracking
  manifest
  backends
  backends/ort
  backends/engine
  backends/ascend
  backends/kneron
  runtime
  stream
  dms
  lines
  ../embedding
)
add_library(edgert STATIC preprocess/kernels/scalar.cpp)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  target_sources(edgert PRIVATE ${sources})
  string(MAKE_C_IDENTIFIER ${folder} unit)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${unit})
endforeach()
set(engine backends/engine)
file(GLOB engine_sources CONFIGURE_DEPENDS ${engine}/*/*.cpp)
list(FILTER engine_sources EXCLUDE REGEX "/kernels/for_[a-z0-9]*\\.cpp$")
set_source_files_properties(${engine_sources} PROPERTIES UNITY_GROUP backends_engine)
target_sources(edgert PRIVATE ${engine_sources} ${engine}/kernels/for_portable.cpp)
set_target_properties(edgert PROPERTIES UNITY_BUILD_MODE GROUP)
target_compile_features(edgert PUBLIC cxx_std_17)
target_include_directories(edgert PUBLIC ../include PRIVATE .)
target_link_libraries(edgert PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(edgert PRIVATE EDGERT_VERSION="${PROJECT_VERSION}")
# Arm compilers fuse a*b+c by default, which would move taps that fall exactly between two pixels.
# Without traps and errno, plain loops over floats vectorise.
target_compile_options(edgert PRIVATE -ffp-contract=off -fno-trapping-math -fno-math-errno)

# Only these files are built for a particular instruction set; the choice is made at run time.
file(GLOB simd_sources CONFIGURE_DEPENDS preprocess/kernels/simd_*.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  list(APPEND simd_sources ${engine}/kernels/for_avx2.cpp)
  target_sources(edgert PRIVATE ${simd_sources} ${engine}/kernels/for_avx512.cpp)
  set_source_files_properties(${engine}/kernels/for_avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mfma")
  target_compile_definitions(edgert PRIVATE EDGERT_AVX2)
  set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  target_sources(edgert PRIVATE ${simd_sources} ${engine}/kernels/for_neon.cpp)
  target_compile_definitions(edgert PRIVATE EDGERT_NEON)
endif()

file(GLOB kernel_sources preprocess/kernels/*.cpp ${engine}/kernels/for_*.cpp)
if(EDGERT_KERNEL_OPTIONS)
  set_property(SOURCE ${kernel_sources} APPEND PROPERTY COMPILE_OPTIONS ${EDGERT_KERNEL_OPTIONS})
endif()
