// One thread's scratch memory, as rings. Each is mapped twice in a row, so that bytes which pass
// its end and go on at its start still lie side by side.
#pragma once

#include <span>
#include <vector>

#include "server/core/vocabulary.h"

namespace gridloomd {

class Rings {
 public:
  Rings();
  Rings(const Rings&) = delete;
  ~Rings();

  // Makes rings of at least these sizes, whose contents are undefined. Those that are to be gone
  // round must be `tight`, since all their bytes then take room in the cache.
  void fit(std::span<const Int> bytes, bool tight);

  // A ring's size can be reached from here. The offset may be negative, or pass that size.
  char* at(int ring, Int offset) const {
    const std::span<char> bytes = rings_[ring];
    return &bytes[offset - floor_div(offset, std::ssize(bytes)) * std::ssize(bytes)];
  }

 private:
  void unmap();

  int file_;  // keeps the pages while the rings change
  Int file_bytes_ = 0;
  std::vector<std::span<char>> rings_;
};

}  // namespace gridloomd
