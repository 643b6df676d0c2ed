#include "server/device/host_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <fstream>

#include "server/core/error.h"

namespace gridloomd {

Int usable_host_memory(const std::filesystem::path& root) {
  Int least = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controller, name; std::getline(groups, id, ':') &&
                                         std::getline(groups, controller, ':') &&
                                         std::getline(groups, name);) {
    // Version 2 names no controller. A container has its own group mounted at the top.
    if (!controller.empty() && controller != "memory") continue;
    for (std::filesystem::path group = name;; group = group.parent_path()) {
      std::ifstream file(root / "sys/fs/cgroup" / controller / group.relative_path() /
                         (controller.empty() ? "memory.max" : "memory.limit_in_bytes"));
      if (Int limit = 0; file >> limit) least = std::min(least, limit);
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

void Unmap::operator()(char* address) const { munmap(address, bytes); }

HostMemory take_host_memory(Int bytes) {
  void* const address =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  invariant(address != MAP_FAILED, "the host has no memory left; lower --spill-memory");
  madvise(address, bytes, MADV_HUGEPAGE);
  return {static_cast<char*>(address), {bytes}};
}

}  // namespace gridloomd
