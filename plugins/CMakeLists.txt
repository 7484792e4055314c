add_library(locus_plugin_common STATIC common/place_task.cpp)
locus_target_defaults(locus_plugin_common)
target_include_directories(locus_plugin_common PUBLIC .)
target_link_libraries(locus_plugin_common PUBLIC locus_rank)

# locus_plugin(NAME FOLDER) builds lib/NAME.so. It holds all of locus, since a daemon loads it.
function(locus_plugin name folder)
  add_library(${name} MODULE ${folder}/${name}.cpp)
  locus_target_defaults(${name})
  locus_link_runtime(${name})
  target_link_libraries(${name} PRIVATE locus_plugin_common)
  target_link_options(${name} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  if(LOCUS_INSTALL)
    install(TARGETS ${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/locus COMPONENT ${folder})
  endif()
endfunction()

locus_plugin(flux_locus flux)

# Slurm loads only a plugin that was built with the headers of its own release.
find_path(LOCUS_SLURM_HEADERS slurm/spank.h)
if(LOCUS_SLURM_HEADERS)
  locus_plugin(spank_locus slurm)
  target_include_directories(spank_locus SYSTEM PRIVATE ${LOCUS_SLURM_HEADERS})
else()
  message(STATUS "Without slurm/spank.h, the plugin for Slurm is not built")
endif()
