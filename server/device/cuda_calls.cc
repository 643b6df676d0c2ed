#include "server/device/cuda_calls.h"

#include "server/device/shared_library.h"

namespace gridloomd {

void check(cudaError_t result, std::source_location where) {
  if (result != cudaSuccess) die(fmt::format("CUDA: {}", cudaGetErrorString(result)), where);
}

void check(CUresult result, std::source_location where) {
  if (result == CUDA_SUCCESS) return;
  const char* text = "unknown error";
  driver().error_string(result, &text);
  die(fmt::format("CUDA: {}", text), where);
}

const Driver& driver() {
  static const Driver functions = [] {
    const SharedLibrary library("libcuda.so.1");
    const auto find = [&]<class Function>(Function& function, const char* name) {
      function = library.find<Function>(name);
    };
    Driver found{};
    find(found.error_string, "cuGetErrorString");
    find(found.load_module, "cuModuleLoadData");
    find(found.unload_module, "cuModuleUnload");
    find(found.get_function, "cuModuleGetFunction");
    find(found.blocks_per_multiprocessor, "cuOccupancyMaxActiveBlocksPerMultiprocessor");
    find(found.set_attribute, "cuFuncSetAttribute");
    find(found.launch, "cuLaunchKernelEx");
    return found;
  }();
  return functions;
}

}  // namespace gridloomd
