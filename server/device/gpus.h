// The GPUs that this process can use.
#pragma once

#include <optional>

#include "server/device/device.h"

namespace gridloomd {

struct Gpu {
  int ordinal;
  std::string uuid;
  int architecture;  // such as 90
};

struct GpuSearch {
  std::vector<Gpu> found;
  std::string why_none;
};

GpuSearch find_gpus();

struct GpuSoftware {
  int driver = 0, runtime = 0;  // the CUDA versions that they are for, such as 13000
};

GpuSoftware find_gpu_software();

// A CUDA-aware MPI ties itself to the context that is current when it starts, and has no GPU path
// if there is none. So call this first. It returns the GPU that it made current, if any: the one
// that this rank will own if the launcher's word on its neighbours is right.
std::optional<int> prepare_gpu_for_mpi();

std::unique_ptr<Device> make_cuda_device(const Gpu& gpu);

}  // namespace gridloomd
