// Passes compiled to CUBINs: a sweep, or a chain.
#pragma once

#include "server/device/cuda_queue.h"
#include "server/device/device.h"

namespace gridloomd {

// The GPU that a pass runs on.
struct CudaHost {
  CudaQueue& queue;
  int multiprocessors, architecture;
};

std::unique_ptr<Module> load_cuda_module(const std::filesystem::path& binary,
                                         const std::string& entry, const Form& form,
                                         const CudaHost& host);
std::unique_ptr<Module> load_cuda_chain(const std::filesystem::path& binary,
                                        const std::string& entry, const Form& form,
                                        const CudaHost& host);

}  // namespace gridloomd
