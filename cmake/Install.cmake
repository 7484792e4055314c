# What `cmake --install` puts under the prefix: the components `cpp`, `command` and `module`.
# src/capi adds `c`, and plugins/ adds `flux` and `slurm`.
include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cpp)
set(packaging ${PROJECT_SOURCE_DIR}/packaging)
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/locus)

# locus_cpp_library(TARGET FILE_NAME NAME_IN_LOCUS:: layer...) makes one shared library of the
# layers, so that its users need none of our dependencies. It shares their C++ runtime.
function(locus_cpp_library target file_name export_name)
  list(TRANSFORM ARGN PREPEND locus_ OUTPUT_VARIABLE layers)
  list(TRANSFORM layers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_library(${target} SHARED ${objects})
  target_link_libraries(${target} PRIVATE ${layers})
  target_compile_features(${target} INTERFACE cxx_std_20)
  target_include_directories(${target} INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_options(${target} PRIVATE LINKER:--gc-sections,--as-needed
                      LINKER:--version-script=${packaging}/cpp-exports.map)
  # C++ has no stable ABI, so the soname changes with each minor version.
  set_target_properties(
    ${target}
    PROPERTIES OUTPUT_NAME ${file_name}
               EXPORT_NAME ${export_name}
               VERSION ${PROJECT_VERSION}
               SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
               LINKER_LANGUAGE CXX
               LINK_DEPENDS ${packaging}/cpp-exports.map
               LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

set(library_layers core model markup os gpu formats fabric discover cluster place transport options
                   config emit launch launcher claims rank)
locus_cpp_library(locus_shared locus++ locus ${library_layers})
install(TARGETS locus_shared EXPORT locus)
install(DIRECTORY include/locus TYPE INCLUDE PATTERN mpi EXCLUDE PATTERN *.h EXCLUDE)
install(EXPORT locus NAMESPACE locus:: FILE locusTargets.cmake DESTINATION ${config_folder})

# The MPI layer calls private functions, so its library holds the other layers too.
if(LOCUS_WITH_MPI)
  locus_cpp_library(locus_shared_mpi locus++-mpi mpi mpi ${library_layers})
  target_link_libraries(locus_shared_mpi PUBLIC MPI::MPI_CXX)
  install(TARGETS locus_shared_mpi EXPORT locus_mpi)
  install(DIRECTORY include/locus/mpi DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/locus)
  install(EXPORT locus_mpi NAMESPACE locus:: FILE locusMpiTargets.cmake DESTINATION ${config_folder})
endif()

configure_package_config_file(${packaging}/locusConfig.cmake.in locusConfig.cmake
                              INSTALL_DESTINATION ${config_folder} NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(locusConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/locusConfig.cmake ${PROJECT_BINARY_DIR}/locusConfigVersion.cmake
        DESTINATION ${config_folder})

# The component `command` is what a node needs to run locus.
install(FILES LICENSE ${packaging}/copyright TYPE DOC COMPONENT command)
set(LOCUS_NOTICES "" CACHE PATH "Folder with the licences of what is linked in, in place of Debian's")
if(LOCUS_NOTICES)
  install(DIRECTORY ${LOCUS_NOTICES}/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices COMPONENT command)
else()
  foreach(package libfmt-dev libcli11-dev nlohmann-json3-dev libpugixml-dev libyaml-dev
                  libtomlplusplus-dev libarchive-dev zlib1g-dev libbz2-dev liblzma-dev libzstd-dev)
    set(notice ${CMAKE_SYSROOT}/usr/share/doc/${package}/copyright)
    if(EXISTS ${notice})
      file(REAL_PATH ${notice} notice)
      install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices RENAME ${package}
              COMPONENT command)
    endif()
  endforeach()
endif()

if(LOCUS_BUILD_COMMAND)
  if(CMAKE_CROSSCOMPILING_EMULATOR OR NOT CMAKE_CROSSCOMPILING)
    set(runnable_locus ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:locus>)
  endif()
  add_custom_command(
    OUTPUT locus.1
    COMMAND ${packaging}/make-manual locus.1 ${PROJECT_VERSION} ${runnable_locus}
    DEPENDS locus ${packaging}/make-manual ${packaging}/locus.1.in
    VERBATIM)
  add_custom_target(locus_manual ALL DEPENDS locus.1)

  install(TARGETS locus COMPONENT command)
  install(FILES ${PROJECT_BINARY_DIR}/locus.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1
          COMPONENT command)
  install(FILES ${packaging}/completion.bash RENAME locus
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT command)

  file(RELATIVE_PATH module_to_prefix ${CMAKE_INSTALL_FULL_DATADIR}/modulefiles/locus ${CMAKE_INSTALL_PREFIX})
  configure_file(${packaging}/modulefile.in modulefile @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/modulefile RENAME ${PROJECT_VERSION}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/modulefiles/locus COMPONENT module)
endif()
