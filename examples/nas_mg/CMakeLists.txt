cmake_minimum_required(VERSION 4.4)
project(nas_mg CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(gridloom 0.1 REQUIRED)
endif()

add_library(multigrid STATIC multigrid.cc)
target_include_directories(multigrid PUBLIC .)
target_link_libraries(multigrid PUBLIC gridloom::client)

add_executable(nas_mg main.cc)
target_link_libraries(nas_mg PRIVATE multigrid)
