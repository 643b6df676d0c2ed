// Compiles units through the disk cache, and words a compiler's complaints for the user.
#pragma once

#include <condition_variable>

#include "server/compile/disk_cache.h"
#include "server/compile/toolchain.h"

namespace gridloomd {

// Any thread may call it.
class Compiler {
 public:
  Compiler(std::unique_ptr<Toolchain> toolchain, const std::filesystem::path& cache_directory);

  abi::Signature inspect(const KernelSource& source);

  // The file of the compiled unit. `sources` says where the user keeps each of the unit's sources.
  std::filesystem::path build(const Unit& unit, std::span<const KernelSource* const> sources = {});

  const DiskCache& cache() const { return cache_; }
  const Toolchain& toolchain() const { return *toolchain_; }

 private:
  // Waits while as many compile as there are cores, and counts as one until it is dropped.
  std::shared_ptr<void> take_turn();
  std::unique_ptr<Toolchain> toolchain_;
  DiskCache cache_;
  std::string common_key_;
  std::mutex mutex_;
  std::condition_variable has_ended_;
  unsigned running_ = 0;
};

}  // namespace gridloomd
