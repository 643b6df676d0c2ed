cmake_minimum_required(VERSION 4.4)
project(heat CXX)

if(GRIDLOOM_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(gridloom GIT_REPOSITORY ${GRIDLOOM_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(gridloom)
else()
  find_package(gridloom 0.1 REQUIRED)
endif()

add_executable(heat main.cc)
target_link_libraries(heat PRIVATE gridloom::client)
