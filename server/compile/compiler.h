// Compiles units through the disk cache, and words a compiler's complaints for the user.
#pragma once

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

 private:
  std::unique_ptr<Toolchain> toolchain_;
  DiskCache cache_;
  std::string common_key_;
};

}  // namespace gridloomd
