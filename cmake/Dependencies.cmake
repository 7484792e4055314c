set(missing)

# locus_find(PACKAGE [VERSION]) keeps the target of a project that takes locus as a subdirectory.
macro(locus_find package)
  if(NOT TARGET ${package}::${package})
    find_package(${package} ${ARGN} QUIET)
    if(NOT ${package}_FOUND)
      list(APPEND missing "${package} ${ARGN}")
    endif()
  endif()
endmacro()

locus_find(fmt 8)
locus_find(nlohmann_json 3.10)
locus_find(pugixml)
if(LOCUS_BUILD_COMMAND)
  locus_find(CLI11 2.1)
endif()
find_path(LOCUS_YAML_HEADERS yaml.h)
find_library(LOCUS_YAML_LIBRARY yaml)
find_path(LOCUS_LIBARCHIVE_HEADERS archive.h)
find_path(LOCUS_TOML_HEADERS toml++/toml.h)
find_path(LOCUS_ZLIB_HEADERS zlib.h)
if(NOT LOCUS_YAML_HEADERS OR NOT LOCUS_YAML_LIBRARY)
  list(APPEND missing libyaml)
endif()
if(NOT LOCUS_LIBARCHIVE_HEADERS)
  list(APPEND missing libarchive)
endif()
if(NOT LOCUS_TOML_HEADERS)
  list(APPEND missing toml++)
endif()
if(NOT LOCUS_ZLIB_HEADERS)
  list(APPEND missing zlib)
endif()
if(missing)
  list(TRANSFORM missing STRIP)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "locus needs the development files of: ${missing}. On Debian or Ubuntu:
  sudo apt-get install libfmt-dev libcli11-dev nlohmann-json3-dev libpugixml-dev libyaml-dev \\
    libtomlplusplus-dev libarchive-dev zlib1g-dev libbz2-dev liblzma-dev libzstd-dev
Without root, in an activated conda environment:
  conda install -c conda-forge gxx fmt cli11 nlohmann_json pugixml yaml tomlplusplus libarchive zlib")
endif()

add_library(locus_static_fmt STATIC EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/src/static_fmt.cpp)
target_compile_features(locus_static_fmt PRIVATE cxx_std_20)
target_link_libraries(locus_static_fmt PRIVATE fmt::fmt-header-only INTERFACE fmt::fmt)

set(LOCUS_FMT fmt::fmt)
set(LOCUS_PUGIXML pugixml::pugixml)
set(LOCUS_YAML ${LOCUS_YAML_LIBRARY})

# locus_find_archive(VARIABLE NAME HEADER_FOLDER) looks only under the headers' own prefix: the
# system's archive would not fit the headers of a conda or Spack environment.
function(locus_find_archive variable name headers)
  cmake_path(GET headers PARENT_PATH prefix)
  find_library(${variable} lib${name}.a PATHS ${prefix}
               PATH_SUFFIXES lib/${CMAKE_LIBRARY_ARCHITECTURE} lib64 lib NO_DEFAULT_PATH)
endfunction()

# Loading libstdc++ and its users takes longer than discovering a node.
if(LOCUS_STATIC_RUNTIME)
  set(LOCUS_FMT locus_static_fmt)
  find_path(LOCUS_PUGIXML_HEADERS pugixml.hpp REQUIRED)
  locus_find_archive(LOCUS_PUGIXML_ARCHIVE pugixml ${LOCUS_PUGIXML_HEADERS})
  if(LOCUS_PUGIXML_ARCHIVE)
    set(LOCUS_PUGIXML ${LOCUS_PUGIXML_ARCHIVE})
  endif()
  locus_find_archive(LOCUS_YAML_ARCHIVE yaml ${LOCUS_YAML_HEADERS})
  if(LOCUS_YAML_ARCHIVE)
    set(LOCUS_YAML ${LOCUS_YAML_ARCHIVE})
  endif()
  # Debian's are not all fit for a shared library, so without LOCUS_PORTABLE only the command links
  # them. Elsewhere, and without all of them, libarchive.so is loaded for the first tarball.
  foreach(name archive z bz2 lzma zstd)
    locus_find_archive(LOCUS_STATIC_${name} ${name} ${LOCUS_LIBARCHIVE_HEADERS})
    list(APPEND LOCUS_STATIC_LIBARCHIVE ${LOCUS_STATIC_${name}})
  endforeach()
  if(LOCUS_STATIC_LIBARCHIVE MATCHES "-NOTFOUND")
    unset(LOCUS_STATIC_LIBARCHIVE)
  endif()
endif()

if(LOCUS_PORTABLE)
  if(NOT (LOCUS_STATIC_LIBARCHIVE AND LOCUS_PUGIXML_ARCHIVE AND LOCUS_YAML_ARCHIVE))
    message(FATAL_ERROR "LOCUS_PORTABLE needs LOCUS_STATIC_RUNTIME, and static libraries of pugixml, "
                        "libyaml, libarchive, zlib, bzip2, liblzma and zstd")
  endif()
  set(CMAKE_SKIP_RPATH ON)
endif()

if(LOCUS_WITH_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()
