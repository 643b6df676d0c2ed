#include "server/store/checksum.h"

#include <fcntl.h>
#include <xxhash.h>

#include "server/core/file.h"

namespace gridloomd {

std::uint64_t checksum_of(const std::filesystem::path& path, Int first_block, Int blocks) {
  const File file(path, O_RDONLY);
  const Int size = file.size();
  std::uint64_t sum = 0;
  std::string bytes;
  for (Int block = first_block; block < first_block + blocks; ++block) {
    const Int start = block * checksum_block_bytes;
    if (start >= size) break;
    bytes.resize(std::min(size - start, checksum_block_bytes));
    file.read(bytes.data(), std::ssize(bytes), start);
    sum += XXH3_64bits_withSeed(bytes.data(), bytes.size(), block);
  }
  return sum;
}

}  // namespace gridloomd
