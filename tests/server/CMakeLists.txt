file(GLOB sources CONFIGURE_DEPENDS */*_test.cc)
list(FILTER sources EXCLUDE REGEX "/transport/")
if(NOT GRIDLOOM_CUDA)
  list(FILTER sources EXCLUDE REGEX "/nvrtc_")
endif()
gridloom_test(server_test SOURCES ${sources} LIBRARIES gridloom_coordinator)

# The transports' contract needs several ranks.
add_executable(transport_test transport/contract_test.cc)
target_link_libraries(transport_test PRIVATE gridloom_worker GTest::gtest)
set_target_properties(transport_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
foreach(ranks 2 3)
  add_test(NAME TransportContract.On${ranks}Ranks
           COMMAND mpirun --allow-run-as-root --oversubscribe -np ${ranks} $<TARGET_FILE:transport_test>)
  set_tests_properties(TransportContract.On${ranks}Ranks PROPERTIES TIMEOUT 120
    ENVIRONMENT "OMPI_MCA_pml=ob1;OMPI_MCA_btl=self,vader;OMPI_MCA_oob_tcp_if_include=lo")
endforeach()

if(GRIDLOOM_CUDA)
  add_library(nvtx_recorder MODULE device/nvtx_recorder.cc)
  target_include_directories(nvtx_recorder SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(nvtx_recorder PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endif()

add_library(sample_pass OBJECT compile/sample_pass.cc)
target_include_directories(sample_pass PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(sample_pass PROPERTIES CXX_STANDARD 20)  # as kernels are
target_compile_options(sample_pass PRIVATE -nostdinc -O0 -Wno-unknown-pragmas)
