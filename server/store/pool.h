// A worker's device memory. Blocks that come back are kept for a moment, because loops ask for the
// same sizes again and again, and allocating takes far longer than a small pass.
#pragma once

#include <chrono>
#include <map>

#include "server/device/allocation.h"

namespace gridloomd {

class Pool {
 public:
  struct Recycle {
    Pool* pool;
    Int bytes;
    void operator()(char* address) const { pool->recycle(address, bytes); }
  };
  using Block = std::unique_ptr<char, Recycle>;

  Pool(Device& device, Int budget) : device_(device), budget_(budget) {}
  Pool(const Pool&) = delete;

  // The coordinator has reserved the memory. Holds nothing for 0 bytes.
  Block take(Int bytes);
  // Gives the device all that is not in use.
  void trim();

  Int used() const { return used_; }
  DeviceKind kind() const { return device_.info().kind; }

 private:
  using Clock = std::chrono::steady_clock;
  struct Spare {
    Allocation allocation;
    Clock::time_point since;
  };

  void recycle(char* address, Int bytes);
  void make_room(Int bytes);

  Device& device_;
  Int budget_;
  Int used_ = 0, spare_bytes_ = 0;
  std::multimap<Int, Spare> spares_;
};

using Block = Pool::Block;

}  // namespace gridloomd
