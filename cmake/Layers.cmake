# Settings for every target that is built from this project's sources.
function(locus_target_defaults target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Only what the public headers declare is exported.
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(
    ${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                      -Wno-missing-field-initializers -ffunction-sections -fdata-sections
                      -fno-semantic-interposition)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE ${LOCUS_FMT})
endfunction()

# For a program or library that no C++ object leaves: it exports nothing of the layers, and with
# LOCUS_STATIC_RUNTIME it needs no shared library but libc.
function(locus_link_runtime target)
  target_link_options(${target} PRIVATE LINKER:--gc-sections,--as-needed,--exclude-libs=ALL)
  if(LOCUS_STATIC_RUNTIME)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
  endif()
  # conda-forge's compiler adds one, whatever the flags say.
  if(LOCUS_PORTABLE)
    add_custom_command(
      TARGET ${target} POST_BUILD VERBATIM
      COMMAND ${CMAKE_COMMAND} -DBINARY=$<TARGET_FILE:${target}> -P
              ${PROJECT_SOURCE_DIR}/packaging/remove-rpath.cmake)
  endif()
endfunction()

# Parsing these takes longer than compiling most of our files.
set(LOCUS_COMMON_HEADERS
    <algorithm> <array> <charconv> <chrono> <filesystem> <functional> <map> <memory> <numeric>
    <optional> <set> <span> <string> <unordered_map> <vector> <fmt/format.h>)

# locus_layer(NAME [USES layer...] [LINKS library...]) builds the folder src/NAME as locus_NAME.
function(locus_layer name)
  cmake_parse_arguments(ARG "" "" "USES;LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  list(TRANSFORM ARG_USES PREPEND locus_)
  add_library(locus_${name} STATIC ${sources})
  locus_target_defaults(locus_${name})
  target_include_directories(locus_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(locus_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_LINKS})
  if(name STREQUAL core)
    target_precompile_headers(locus_core PRIVATE ${LOCUS_COMMON_HEADERS})
  else()
    target_precompile_headers(locus_${name} REUSE_FROM locus_core)
  endif()
endfunction()
