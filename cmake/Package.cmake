# The Debian and RPM packages that `cpack` makes: locus, and one for each plugin.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The locus project")
set(CPACK_PACKAGE_VENDOR "The locus project")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

set(CPACK_RPM_COMPONENT_INSTALL ON)
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_LICENSE "Apache-2.0")
set(CPACK_RPM_PACKAGE_GROUP "System/Base")
set(CPACK_PACKAGE_RELOCATABLE OFF)
# Other packages own these.
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
    /usr/share/man /usr/share/man/man1 /usr/share/bash-completion /usr/share/bash-completion/completions
    /usr/${CMAKE_INSTALL_LIBDIR}/pkgconfig /usr/${CMAKE_INSTALL_LIBDIR}/cmake)
# Every rpm can unpack gzip.
set(CPACK_RPM_COMPRESSION_TYPE gzip)
# A node needs no pkg-config, and rpmbuild must not rename or add to the files that CPack has listed.
set(CPACK_RPM_SPEC_MORE_DEFINE "%define __requires_exclude pkg-config
%define __os_install_post %{nil}
%define _build_id_links none")

# locus_package(GROUP NAME SUMMARY DESCRIPTION). CPack's variables have the group in upper case.
macro(locus_package group name summary description)
  set(CPACK_DEBIAN_${group}_PACKAGE_NAME ${name})
  set(CPACK_DEBIAN_${group}_DESCRIPTION "${description}")
  set(CPACK_RPM_${group}_PACKAGE_NAME ${name})
  set(CPACK_RPM_${group}_PACKAGE_SUMMARY "${summary}")
  set(CPACK_RPM_${group}_PACKAGE_DESCRIPTION "${description}")
endmacro()

# A plugin holds all of locus, but relies on the main package for the licences.
macro(locus_plugin_package group name launcher)
  locus_package(${group} ${name} "The locus plugin for ${launcher}"
                "This plugin places the tasks of ${launcher} as `locus exec` would.
It does nothing until the site's configuration loads it.")
  set(CPACK_DEBIAN_${group}_PACKAGE_DEPENDS "locus (= ${PROJECT_VERSION})")
  set(CPACK_RPM_${group}_PACKAGE_REQUIRES "locus = ${PROJECT_VERSION}")
  string(TOLOWER ${group} component)
  list(APPEND CPACK_COMPONENTS_ALL ${component})
endmacro()

set(CPACK_COMPONENTS_ALL command c)
if(NOT LOCUS_PORTABLE)
  # It needs the libstdc++ of the compiler that built it.
  list(APPEND CPACK_COMPONENTS_ALL cpp)
  # The libraries load it when they first meet a tarball.
  set(CPACK_DEBIAN_MAIN_PACKAGE_RECOMMENDS "libarchive13 | libarchive13t64")
endif()
foreach(component COMMAND C CPP)
  set(CPACK_COMPONENT_${component}_GROUP main)
endforeach()
locus_package(MAIN locus "${PROJECT_DESCRIPTION}"
              "The locus command, and its libraries with their headers. It plans and
enforces the placement of MPI ranks, training processes and ensembles.")
file(CONFIGURE OUTPUT ldconfig.sh CONTENT "/sbin/ldconfig\n")
set(CPACK_RPM_MAIN_POST_INSTALL_SCRIPT_FILE ${PROJECT_BINARY_DIR}/ldconfig.sh)
set(CPACK_RPM_MAIN_POST_UNINSTALL_SCRIPT_FILE ${PROJECT_BINARY_DIR}/ldconfig.sh)

if(TARGET flux_locus)
  locus_plugin_package(FLUX locus-flux Flux)
endif()

# locus_slurm_release(VARIABLE OFFSET) gives the headers' release, such as 23.11, plus OFFSET months.
function(locus_slurm_release variable offset)
  file(STRINGS ${LOCUS_SLURM_HEADERS}/slurm/slurm_version.h line REGEX "^#define SLURM_VERSION_NUMBER")
  string(REGEX MATCH "0x[0-9a-fA-F]+" number "${line}")
  math(EXPR year "${number} >> 16")
  math(EXPR month "100 + ((${number} >> 8) & 0xff) + ${offset}")
  string(SUBSTRING ${month} 1 2 month)
  set(${variable} ${year}.${month} PARENT_SCOPE)
endfunction()

# Slurm loads only a plugin of its own release. The package conflicts with other releases, and does
# not require this one, since many sites install Slurm without a package.
if(TARGET spank_locus)
  locus_slurm_release(release 0)
  locus_slurm_release(next 1)
  locus_plugin_package(SLURM locus-slurm-${release} "Slurm ${release}")
  set(CPACK_DEBIAN_SLURM_PACKAGE_PROVIDES locus-slurm)
  set(CPACK_DEBIAN_SLURM_PACKAGE_REPLACES locus-slurm)
  set(CPACK_DEBIAN_SLURM_PACKAGE_CONFLICTS locus-slurm)
  foreach(name slurm-wlm-basic-plugins slurm-smd) # Debian's and SchedMD's
    string(APPEND CPACK_DEBIAN_SLURM_PACKAGE_CONFLICTS ", ${name} (<< ${release}), ${name} (>= ${next})")
  endforeach()
  set(CPACK_RPM_SLURM_PACKAGE_PROVIDES locus-slurm)
  set(CPACK_RPM_SLURM_PACKAGE_CONFLICTS locus-slurm)
  foreach(name slurm slurm-ohpc) # SchedMD's, EPEL's and SUSE's; OpenHPC's
    string(APPEND CPACK_RPM_SLURM_PACKAGE_CONFLICTS ", ${name} < ${release}, ${name} >= ${next}")
  endforeach()
endif()
include(CPack)
