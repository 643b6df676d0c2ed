// The GPUs that this process can use.
#pragma once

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

std::unique_ptr<Device> make_cuda_device(const Gpu& gpu);

}  // namespace gridloomd
