// How much of the host's memory this process may use.
#pragma once

#include <filesystem>

#include "server/core/vocabulary.h"

namespace gridloomd {

// All of it, or the least limit of its control group and those above, as Slurm and containers set
// them. `root` is where /proc and /sys are.
Int usable_host_memory(const std::filesystem::path& root = "/");

}  // namespace gridloomd
