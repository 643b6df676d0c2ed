find_package(GTest REQUIRED)
include(GoogleTest)

# A GoogleTest program whose tests CTest runs one by one, with the built programs on PATH.
function(gridloom_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock_main)
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin
    ENVIRONMENT GRIDLOOM_CACHE_DIR=${PROJECT_SOURCE_DIR}/build/kernel-cache)
endfunction()

if(GRIDLOOM_SERVER)
  add_subdirectory(server)
  add_subdirectory(fuzz)
endif()
add_subdirectory(client)
