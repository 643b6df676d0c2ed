// A file's checksum: the sum, modulo 2^64, of the XXH3-64 of each block, seeded with its number.
// So any number of workers can share out the blocks.
#pragma once

#include <filesystem>

#include "server/core/vocabulary.h"

namespace gridloomd {

inline constexpr Int checksum_block_bytes = Int{4} << 20;

// The part that these blocks add. Those beyond the file's end add nothing.
std::uint64_t checksum_of(const std::filesystem::path& path, Int first_block, Int blocks);

}  // namespace gridloomd
