find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
# That of an environment in CMAKE_PREFIX_PATH comes before Debian's.
find_program(LOCUS_PYTEST pytest NO_SYSTEM_ENVIRONMENT_PATH NO_CMAKE_SYSTEM_PATH)
find_program(LOCUS_PYTEST NAMES pytest-3 pytest REQUIRED)
execute_process(COMMAND ${LOCUS_PYTEST} --help OUTPUT_VARIABLE pytest_help)
if(NOT pytest_help MATCHES "--numprocesses")
  message(FATAL_ERROR "The tests need pytest-xdist for ${LOCUS_PYTEST}")
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# Optimising or instrumenting the tests' own code would take far longer than running it.
add_compile_options(-O0 -fno-sanitize=all)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
locus_target_defaults(test_support)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC locus_gpu GTest::gmock_main GTest::gmock rapidcheck)
target_precompile_headers(test_support PRIVATE ${LOCUS_COMMON_HEADERS} <gmock/gmock.h>)

# A plan without an Environment of its own would follow the developer's.
set(without_users_variables CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES GPU_DEVICE_ORDINAL
    ZE_AFFINITY_MASK OMP_NUM_THREADS UCX_NET_DEVICES NCCL_IB_HCA MPICH_OFI_NIC_POLICY)
list(TRANSFORM without_users_variables APPEND "=unset:")

# locus_layer_tests(LAYER [library...]) builds the folder tests/LAYER as LAYER_tests.
function(locus_layer_tests layer)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  # A library's flags, unlike a program's, fit test_support's precompiled header.
  add_library(${layer}_cases OBJECT ${sources})
  locus_target_defaults(${layer}_cases)
  target_link_libraries(${layer}_cases PUBLIC locus_${layer} test_support ${ARGN})
  target_precompile_headers(${layer}_cases REUSE_FROM test_support)
  add_executable(${layer}_tests)
  target_link_libraries(${layer}_tests PRIVATE ${layer}_cases)
  add_test(NAME ${layer} COMMAND ${layer}_tests)
  set_tests_properties(${layer} PROPERTIES LABELS unit ENVIRONMENT "RC_PARAMS=seed=1 max_success=300"
                                           ENVIRONMENT_MODIFICATION "${without_users_variables}")
endfunction()

locus_layer_tests(core)
locus_layer_tests(model)
locus_layer_tests(markup)
locus_layer_tests(os)
locus_layer_tests(gpu)
locus_layer_tests(formats)
locus_layer_tests(discover locus_snapshot)
locus_layer_tests(cluster)
locus_layer_tests(place)
locus_layer_tests(options)
locus_layer_tests(emit)
locus_layer_tests(launch)
locus_layer_tests(launcher)
locus_layer_tests(rank)
locus_layer_tests(supervise)
locus_layer_tests(tasks)
locus_layer_tests(compare)
locus_layer_tests(render)
locus_layer_tests(check)

# qemu-user has no seccomp filters and no subreapers, and its vfork shares no memory.
if(CMAKE_CROSSCOMPILING_EMULATOR)
  set_property(
    TEST launch supervise APPEND PROPERTY ENVIRONMENT
    "GTEST_FILTER=-ARefusedMemoryPolicy.*:KillProcessTree.*:RunGuarded.*:Spawn.SaysWhichStepFailed*")
endif()

# For clang-tidy. scripts/test-installs builds the example as a project of its own.
add_executable(plan_node EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cpp/plan_node.cpp)
target_link_libraries(plan_node PRIVATE locus::locus)
locus_target_defaults(plan_node)
set_target_properties(plan_node PROPERTIES UNITY_BUILD OFF)

include(standins/standins.cmake)
add_subdirectory(fuzz)
add_subdirectory(lab)
add_subdirectory(capi)

add_test(NAME cli COMMAND ${LOCUS_PYTEST} -q -p no:cacheprovider -n 3 ${CMAKE_CURRENT_SOURCE_DIR}/cli)
add_test(NAME conformance COMMAND ${LOCUS_PYTEST} -q -p no:cacheprovider
                                  ${CMAKE_CURRENT_SOURCE_DIR}/machines ${CMAKE_CURRENT_SOURCE_DIR}/conformance)
set_tests_properties(cli conformance PROPERTIES ENVIRONMENT "LOCUS_BUILD=${PROJECT_BINARY_DIR}")
