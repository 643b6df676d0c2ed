gridloom_test(client_test
  SOURCES cpp/algorithms_test.cc cpp/array_test.cc cpp/connection_test.cc cpp/expressions_test.cc
          cpp/kernel_test.cc
          cpp/parameters_test.cc cpp/placement_test.cc cpp/published_test.cc cpp/repeat_test.cc
  LIBRARIES gridloom::client)
add_executable(heat_example ${PROJECT_SOURCE_DIR}/examples/heat/main.cc)
target_link_libraries(heat_example PRIVATE gridloom::client)
gridloom_test(job_file_test SOURCES cli/job_file_test.cc LIBRARIES gridloom_job_file)
target_compile_definitions(client_test PRIVATE
  GRIDLOOM_EXAMPLES="${PROJECT_SOURCE_DIR}/examples"
  GRIDLOOM_TEST_CACHE="${CMAKE_CURRENT_BINARY_DIR}/kernel-cache")
