find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# nanobind's own sources were not written to share one file.
set(unity ${CMAKE_UNITY_BUILD})
set(CMAKE_UNITY_BUILD OFF)
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(locus_python STABLE_ABI PROTECT_STACK NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(locus_python PROPERTIES OUTPUT_NAME _native UNITY_BUILD "${unity}")
locus_target_defaults(locus_python)
locus_link_runtime(locus_python)
target_link_options(locus_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_compile_definitions(locus_python PRIVATE LOCUS_VERSION="${PROJECT_VERSION}")
target_link_libraries(locus_python PRIVATE locus_library)

if(SKBUILD)
  install(TARGETS locus_python LIBRARY DESTINATION locus COMPONENT python)
  # The command itself, so that no interpreter starts in front of `locus exec`.
  install(TARGETS locus RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
