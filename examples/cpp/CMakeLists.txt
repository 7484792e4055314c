# Builds against an installed locus, or with -DLOCUS_SOURCES=FOLDER against its sources.
cmake_minimum_required(VERSION 3.22)
project(plan_node LANGUAGES CXX)

if(LOCUS_SOURCES)
  add_subdirectory(${LOCUS_SOURCES} locus)
else()
  find_package(locus 0.1 REQUIRED)
endif()

add_executable(plan_node plan_node.cpp)
target_link_libraries(plan_node PRIVATE locus::locus)
