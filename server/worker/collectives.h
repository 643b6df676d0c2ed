// Exchanges whose sizes depend on the data. All are collective.
#pragma once

#include "server/worker/mover.h"

namespace gridloomd {

// Every worker's value, on the host.
std::vector<Int> all_gather(Site& site, Int own);
// Gives each worker `width` of these values, in the workers' order, and returns those from each.
std::vector<Int> all_to_all(Site& site, const std::vector<Int>& values, int width = 1);

// Runs of elements in device memory, one for each worker.
struct Runs {
  char* data = nullptr;
  std::vector<Int> starts, counts;

  // Of these lengths, one after the other.
  static Runs packed(char* data, const std::vector<Int>& counts);
  void add(Int start, Int count);
  Int end() const { return starts.empty() ? 0 : starts.back() + counts.back(); }
};

// Sends each worker its run. Large ones go in rounds.
void exchange(Site& site, const Runs& out, const Runs& in, Int element_size);

// The values, in device memory.
Block uploaded(Site& site, std::span<const Int> values);
std::vector<Int> downloaded(Site& site, const char* data, Int count);

}  // namespace gridloomd
