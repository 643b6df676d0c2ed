// A CUBIN, loaded into the current context.
#pragma once

#include "server/core/file.h"
#include "server/device/cuda_calls.h"
#include "server/device/device.h"

namespace gridloomd {

class CudaLibrary {
 public:
  CudaLibrary(const std::filesystem::path& binary, CUstream stream) : stream_(stream) {
    check(driver().load_module(&module_, read_file(binary).data()));
  }
  CudaLibrary(const CudaLibrary&) = delete;
  ~CudaLibrary() { driver().unload_module(module_); }

  CUfunction entry(const std::string& name) const {
    CUfunction function = nullptr;
    check(driver().get_function(&function, module_, name.c_str()));
    return function;
  }

  static int blocks_per_multiprocessor(CUfunction function, int threads, int shared_bytes) {
    int blocks = 0;
    check(driver().blocks_per_multiprocessor(&blocks, function, threads, shared_bytes));
    return blocks;
  }

  // `early` is for a kernel that waits by itself for the work before it.
  void launch(CUfunction function, unsigned blocks, unsigned threads, Arguments& arguments,
              unsigned shared_bytes = 0, bool early = false) const {
    CUlaunchAttribute overlap{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    overlap.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig config{blocks,       1,       1,        threads,        1, 1,
                                shared_bytes, stream_, &overlap, early ? 1U : 0U};
    void* parameter = &arguments.header();
    check(driver().launch(&config, function, &parameter, nullptr));
  }

 private:
  CUstream stream_;
  CUmodule module_ = nullptr;
};

}  // namespace gridloomd
