#include "server/store/pool.h"

#include <bit>

#include "server/core/error.h"

namespace gridloomd {
namespace {

// Spares up to this size stay until the next trim. More stay only while they are fresh.
constexpr Int harmless_bytes = Int{32} << 20;
constexpr std::chrono::milliseconds freshness(100);

// Within 1/64 of the size, so that nearly equal requests share blocks.
Int size_class(Int bytes) {
  return round_up(bytes, std::max<Int>(std::bit_floor<std::uint64_t>(bytes) / 64, 256));
}

}  // namespace

Block Pool::take(Int bytes) {
  if (bytes == 0) return {nullptr, {this, 0}};
  bytes = size_class(bytes);
  Allocation allocation;
  if (const auto [first, end] = spares_.equal_range(bytes); first != end) {
    const auto spare = std::prev(end);
    allocation = std::move(spare->second.allocation);
    spares_.erase(spare);
    spare_bytes_ -= bytes;
  } else {
    make_room(bytes);
    allocation = allocate(device_, Memory::device, bytes);
  }
  if (!allocation) {
    trim();
    allocation = allocate(device_, Memory::device, bytes);
  }
  if (!allocation) {
    die(
        fmt::format("the device refuses {} bytes with {} in use, within the budget of {}: another "
                    "program has taken its memory. Set --memory to what is left for Gridloom",
                    bytes, used_, budget_));
  }
  used_ += bytes;
  return {allocation.release(), {this, bytes}};
}

void Pool::recycle(char* address, Int bytes) {
  used_ -= bytes;
  spare_bytes_ += bytes;
  spares_.emplace(bytes, Spare{{address, {&device_, Memory::device, bytes}}, Clock::now()});
}

void Pool::make_room(Int bytes) {
  const Clock::time_point stale = Clock::now() - freshness;
  for (auto spare = spares_.end(); spare != spares_.begin() && spare_bytes_ > harmless_bytes;) {
    --spare;
    if (spare->second.since > stale && used_ + spare_bytes_ + bytes <= budget_) continue;
    spare_bytes_ -= spare->first;
    spare = spares_.erase(spare);
  }
}

void Pool::trim() {
  spares_.clear();
  spare_bytes_ = 0;
}

}  // namespace gridloomd
