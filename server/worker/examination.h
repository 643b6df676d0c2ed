// What a worker finds out about its set-up, for `gridloom doctor`.
#pragma once

#include "server/device/gpus.h"
#include "server/worker/links.h"

namespace gridloomd {

class Toolchain;

struct Examination {
  int worker = 0;
  std::string build, mpi, compiler;  // versions
  std::string launcher;              // empty for a daemon that was started alone
  int launched = 1;                  // how many daemons the launcher has started
  int host_cores = 1;
  Int free_shared_memory = 0;
  bool has_gpu_driver = false;  // whether or not this process can use it
  GpuSoftware gpu;
  int nccl = 0;            // as NCCL counts its versions
  std::string file_error;  // why it cannot use the folders that rank 0 has marked
  std::optional<Link> link;
  bool is_intact = true;
};

// Differs between any two files of gridloomd.
const std::string& own_build();

// Collective. `marks` are files that rank 0 has just made.
Examination examine(Site& site, Transport& transport, const Toolchain& toolchain,
                    const std::vector<std::string>& marks);

}  // namespace gridloomd
