// The host's memory, beside the devices'.
#pragma once

#include <filesystem>
#include <memory>

#include "server/core/vocabulary.h"

namespace gridloomd {

// All of it, or the least limit of its control group and those above, as Slurm and containers set
// them. `root` is where /proc and /sys are.
Int usable_host_memory(const std::filesystem::path& root = "/");

struct Unmap {
  Int bytes;
  void operator()(char* address) const;
};
using HostMemory = std::unique_ptr<char, Unmap>;

// Straight from the system, and back to it.
HostMemory take_host_memory(Int bytes);

}  // namespace gridloomd
