// Checked calls into CUDA. A failed one has ruined the context, so it ends the service.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <source_location>

namespace gridloomd {

void check(cudaError_t result, std::source_location where = std::source_location::current());
void check(CUresult result, std::source_location where = std::source_location::current());

// The driver's functions, found at run time so that the daemon also starts where there is no
// driver.
struct Driver {
  decltype(&cuGetErrorString) error_string;
  decltype(&cuModuleLoadData) load_module;
  decltype(&cuModuleUnload) unload_module;
  decltype(&cuModuleGetFunction) get_function;
  decltype(&cuOccupancyMaxActiveBlocksPerMultiprocessor) blocks_per_multiprocessor;
  decltype(&cuFuncSetAttribute) set_attribute;
  decltype(&cuLaunchKernelEx) launch;
};

const Driver& driver();

}  // namespace gridloomd
