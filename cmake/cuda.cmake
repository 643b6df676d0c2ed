# Decides whether the GPU path is built, and for which architectures.
#   -DGRIDLOOM_CUDA=ON|OFF         overrides the search for a toolkit and NCCL
#   -DCMAKE_CUDA_ARCHITECTURES=90  overrides this machine's GPUs, or all major ones if it has none
# Users' kernels are compiled at run time, always for the GPU at hand.
find_package(CUDAToolkit 12.4 QUIET)
find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR} ${NCCL_INCLUDE_DIR}/../lib)
if(NOT DEFINED GRIDLOOM_CUDA)
  if(CUDAToolkit_FOUND AND NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
    set(GRIDLOOM_CUDA ON)
  elseif(CUDAToolkit_FOUND)
    message(WARNING "CUDA is installed but NCCL is not, so gridloomd will not use GPUs.")
  endif()
endif()

if(GRIDLOOM_CUDA)
  find_package(CUDAToolkit 12.4 REQUIRED)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                    OUTPUT_VARIABLE capabilities ERROR_QUIET)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]" capabilities "${capabilities}")
    string(REPLACE "." "" CMAKE_CUDA_ARCHITECTURES "${capabilities}")
    list(REMOVE_DUPLICATES CMAKE_CUDA_ARCHITECTURES)
    if(NOT CMAKE_CUDA_ARCHITECTURES)
      set(CMAKE_CUDA_ARCHITECTURES all-major)
    endif()
  endif()
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  set(CMAKE_CUDA_STANDARD 20)
  enable_language(CUDA)
  # An nvcc before 13.4 works with an older GCC, whose libstdc++ must not be the one linked.
  list(FILTER CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES EXCLUDE REGEX "/gcc/")
  message(STATUS "GPU path: CUDA ${CUDAToolkit_VERSION}, architectures ${CMAKE_CUDA_ARCHITECTURES}")
else()
  message(STATUS "GPU path: not built")
endif()
