cmake_minimum_required(VERSION 3.22)
project(
  locus
  VERSION 0.1.0
  DESCRIPTION "Gives each rank of a job the cores, memory, GPU and NIC that belong together"
  LANGUAGES CXX)

option(LOCUS_BUILD_COMMAND "Build the command (needs CLI11)" ${PROJECT_IS_TOP_LEVEL})
option(LOCUS_BUILD_TESTS "Build the tests" OFF)
option(LOCUS_BUILD_BENCHMARKS "Build the benchmarks (needs hwloc and Google Benchmark)" OFF)
option(LOCUS_WITH_MPI "Build the library locus::mpi and its example" OFF)
option(LOCUS_STATIC_RUNTIME "Link the command to no shared library but libc, for a fast start" OFF)
option(LOCUS_INSTALL "Add the rules of `cmake --install` and CPack" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(LOCUS_INSTALL)
  include(GNUInstallDirs)
endif()
# A project that takes locus as a subdirectory builds only the parts that it links.
if(NOT (PROJECT_IS_TOP_LEVEL OR LOCUS_INSTALL OR LOCUS_BUILD_COMMAND))
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL TRUE)
endif()
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_subdirectory(src)
if(LOCUS_WITH_MPI)
  add_subdirectory(src/mpi)
endif()
if(LOCUS_INSTALL)
  include(cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Package.cmake)
  endif()
endif()
if(LOCUS_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(LOCUS_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
