#include "server/device/cuda_calls.h"

#include <dlfcn.h>

#include "server/core/error.h"

namespace gridloomd {

void check(cudaError_t result, const char* file, int line) {
  if (result != cudaSuccess) die(fmt::format("CUDA: {}", cudaGetErrorString(result)), file, line);
}

void check(CUresult result, const char* file, int line) {
  if (result == CUDA_SUCCESS) return;
  const char* text = "unknown error";
  driver().error_string(result, &text);
  die(fmt::format("CUDA: {}", text), file, line);
}

const Driver& driver() {
  static const Driver functions = [] {
    void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    invariant(library != nullptr, "the CUDA driver cannot be loaded");
    const auto find = [&]<class Function>(Function& function, const char* name) {
      function = reinterpret_cast<Function>(dlsym(library, name));
      invariant(function != nullptr, name);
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
