add_library(locus_c SHARED border.cpp devices.cpp options.cpp plan.cpp topology.cpp)
add_library(locus::c ALIAS locus_c)
locus_target_defaults(locus_c)
locus_link_runtime(locus_c)
target_link_libraries(locus_c PRIVATE locus_rank)
target_include_directories(locus_c PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_definitions(locus_c PRIVATE LOCUS_VERSION="${PROJECT_VERSION}")
target_link_options(locus_c PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/locus.map)
set_target_properties(
  locus_c
  PROPERTIES OUTPUT_NAME locus
             EXPORT_NAME c
             SOVERSION 1
             VERSION 1.1.0 # of the interface: the middle number counts the nodes added to locus.map
             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
             LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/locus.map
             INTERFACE_COMPILE_FEATURES "") # its users need no C++

if(LOCUS_INSTALL)
  install(TARGETS locus_c EXPORT locus LIBRARY COMPONENT c INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(FILES ${PROJECT_SOURCE_DIR}/include/locus/locus.h ${PROJECT_SOURCE_DIR}/include/locus/hwloc.h
          DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/locus COMPONENT c)
  # The file finds the headers from its own place, so that the installed tree can be moved.
  file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(locus.pc.in locus.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/locus.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
          COMPONENT c)
endif()
