#include "server/device/host_memory.h"

#include <gtest/gtest.h>

#include "server/core/file.h"

namespace gridloomd {
namespace {

namespace fs = std::filesystem;

Int memory_with(std::initializer_list<std::pair<const char*, const char*>> files) {
  const fs::path root = fs::path(testing::TempDir()) / random_hex(16);
  for (const auto& [name, content] : files) {
    fs::create_directories((root / name).parent_path());
    write_file(root / name, content);
  }
  const Int memory = usable_host_memory(root);
  fs::remove_all(root);
  return memory;
}

TEST(HostMemory, IsTheLeastLimitOfAGroupAndThoseAboveIt) {
  EXPECT_EQ(memory_with({{"proc/self/cgroup", "0::/job/step/task\n"},
                         {"sys/fs/cgroup/job/memory.max", "5000\n"},
                         {"sys/fs/cgroup/job/step/memory.max", "7000\n"},
                         {"sys/fs/cgroup/job/step/task/memory.max", "max\n"}}),
            5000);
}

TEST(HostMemory, IsFoundInAContainerWithVersion1) {
  EXPECT_EQ(memory_with({{"proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/abc\n0::/\n"},
                         {"sys/fs/cgroup/memory/memory.limit_in_bytes", "3000\n"}}),
            3000);
}

TEST(HostMemory, IsAllOfItWithoutALimit) {
  EXPECT_EQ(memory_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/memory.max", "max\n"}}),
            sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

}  // namespace
}  // namespace gridloomd
