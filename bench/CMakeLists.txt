find_package(benchmark REQUIRED)
find_path(LOCUS_HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
find_library(LOCUS_HWLOC_LIBRARY hwloc REQUIRED)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

foreach(name discovery allocator groups plugin)
  add_executable(${name}_bench ${name}_bench.cpp)
  locus_target_defaults(${name}_bench)
  target_link_libraries(${name}_bench PRIVATE locus::locus benchmark::benchmark)
endforeach()
target_include_directories(discovery_bench SYSTEM PRIVATE ${LOCUS_HWLOC_INCLUDE_DIR})
target_link_libraries(plugin_bench PRIVATE locus_plugin_common)
target_link_libraries(discovery_bench PRIVATE ${LOCUS_HWLOC_LIBRARY})

# For clang-tidy. docs/diagnosis/compare.md builds it by hand.
add_executable(stencil EXCLUDE_FROM_ALL stencil.cpp)
locus_target_defaults(stencil)
target_compile_options(stencil PRIVATE -fopenmp)
target_link_options(stencil PRIVATE -fopenmp)
