find_package(Threads REQUIRED)

add_library(edgert STATIC
  enum_names.cpp
  frame.cpp
  geometry.cpp
  heads/boxes.cpp
  heads/mask.cpp
  heads/topk.cpp
  log.cpp
  model.cpp
  model_recipe.cpp
  pixel_format.cpp
  preprocess/color.cpp
  preprocess/copier.cpp
  preprocess/isa.cpp
  preprocess/kernels/scalar.cpp
  preprocess/npu_layout.cpp
  preprocess/placement.cpp
  preprocess/plan.cpp
  preprocess/preprocess.cpp
  preprocess/resizer.cpp
  preprocess/runner.cpp
  preprocess/tables.cpp
  preprocess/taps.cpp
  preprocess/warper.cpp
  preprocess/worker_pool.cpp
  preprocess/writer.cpp
  recipe.cpp
  recipe_text.cpp
  session.cpp
  sha256.cpp
  sidecar.cpp
  sidecar_text.cpp
  stored_options.cpp
  tensor.cpp
  text.cpp
  version.cpp
)
add_subdirectory(backends)
add_subdirectory(dms)
add_subdirectory(stream)
target_compile_features(edgert PUBLIC cxx_std_17)
target_include_directories(edgert PUBLIC ../include PRIVATE .)
target_link_libraries(edgert PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS EDGERT_VERSION="${PROJECT_VERSION}")
# Arm compilers fuse a*b+c by default, which would move taps that fall exactly between two pixels.
# Without traps and errno, plain loops over floats vectorise.
target_compile_options(edgert PRIVATE -ffp-contract=off -fno-trapping-math -fno-math-errno)

# Only these files are built for a particular instruction set; the choice is made at run time.
set(simd_sources
  preprocess/kernels/simd_copy.cpp
  preprocess/kernels/simd_horizontal.cpp
  preprocess/kernels/simd_output.cpp
  preprocess/kernels/simd_vertical.cpp
  preprocess/kernels/simd_warp.cpp
)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  target_sources(edgert PRIVATE ${simd_sources})
  target_compile_definitions(edgert PRIVATE EDGERT_AVX2)
  set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  target_sources(edgert PRIVATE ${simd_sources})
  target_compile_definitions(edgert PRIVATE EDGERT_NEON)
endif()
