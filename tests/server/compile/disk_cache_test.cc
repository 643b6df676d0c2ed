#include "tests/server/support.h"

namespace gridloomd {
namespace {

TEST(DiskCache, MakesAnEntryOnceEvenAcrossProcesses) {
  const Scratch scratch;
  int made = 0;
  const auto make = [&] { return "content " + std::to_string(++made); };
  DiskCache(scratch.path, 1000).get("key", make);
  EXPECT_EQ(read_file(DiskCache(scratch.path, 1000).get("key", make)), "content 1");
  EXPECT_EQ(read_file(DiskCache(scratch.path, 1000).get("other", make)), "content 2");
}

TEST(DiskCache, StaysNearItsCapacity) {
  const Scratch scratch;
  DiskCache cache(scratch.path, 1000);
  for (int i = 0; i < 40; ++i) cache.get(std::to_string(i), [] { return std::string(100, 'x'); });
  const std::filesystem::directory_iterator entries(scratch.path);
  EXPECT_EQ(std::distance(begin(entries), end(entries)), 11);
}

}  // namespace
}  // namespace gridloomd
