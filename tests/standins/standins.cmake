# A libnvidia-ml.so.1 without a GPU. Put its folder on LD_LIBRARY_PATH; nvml.cpp tells how to steer it.
add_library(nvml_standin SHARED ${CMAKE_CURRENT_LIST_DIR}/nvml.cpp)
locus_target_defaults(nvml_standin)
target_link_libraries(nvml_standin PRIVATE locus_core)
set_target_properties(
  nvml_standin PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1 CXX_VISIBILITY_PRESET default
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/standins)

add_dependencies(discover_tests nvml_standin)
target_link_libraries(discover_tests PRIVATE ${CMAKE_DL_LIBS})
set_source_files_properties(
  discover/nvidia_test.cpp
  PROPERTIES COMPILE_DEFINITIONS
             "LOCUS_NVML_STANDIN=\"${PROJECT_BINARY_DIR}/tests/standins/libnvidia-ml.so.1\"")

# The stand-in shares locus's declarations, so only NVIDIA's header can show that they are right.
set(LOCUS_NVML_HEADER_DIR "" CACHE PATH "Folder with NVIDIA's nvml.h, to check locus's declarations")
if(LOCUS_NVML_HEADER_DIR)
  add_executable(nvml_header_test ${CMAKE_CURRENT_LIST_DIR}/nvml_header_test.cpp)
  locus_target_defaults(nvml_header_test)
  target_include_directories(nvml_header_test SYSTEM PRIVATE ${LOCUS_NVML_HEADER_DIR})
  add_test(NAME nvml_header COMMAND nvml_header_test)
endif()
