find_package(OpenMP REQUIRED COMPONENTS CXX)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

add_executable(bench_cpu_peer cpu_peer.cc)
target_compile_options(bench_cpu_peer PRIVATE -O3 -march=native)
target_link_libraries(bench_cpu_peer PRIVATE MPI::MPI_CXX OpenMP::OpenMP_CXX)

add_executable(bench_client_costs client_costs.cc)
target_link_libraries(bench_client_costs PRIVATE gridloom::client fmt::fmt)

add_executable(bench_nas_mg apps/nas_mg.cc)
target_link_libraries(bench_nas_mg PRIVATE multigrid fmt::fmt)

# Beside the programs, so that apps/with_openmp.py finds it on PATH.
add_library(bench_openmp MODULE apps/openmp.cc)
set_target_properties(bench_openmp PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Python cannot load a sanitizer's runtime.
target_compile_options(bench_openmp PRIVATE -O3 -march=native -fno-sanitize=all)
target_link_options(bench_openmp PRIVATE -fno-sanitize=all)
target_link_libraries(bench_openmp PRIVATE OpenMP::OpenMP_CXX)

if(GRIDLOOM_SERVER AND GRIDLOOM_CLI)
  find_package(spdlog REQUIRED)
  add_executable(bench_planning planning.cc)
  target_link_libraries(bench_planning PRIVATE gridloom_jobs gridloom_job_file spdlog::spdlog)
endif()
