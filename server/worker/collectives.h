// Exchanges that no Need describes. All but the last two are collective.
#pragma once

#include "server/plan/merging.h"
#include "server/worker/mover.h"

namespace gridloomd {

// Merges one value from each worker, with memory and traffic that hardly grow with their number.
class Merger {
 public:
  // Merges `count` values, in order, into `merged`; or into the result if that is null.
  using Fold = std::function<void(char* values, int count, char* merged)>;

  Merger(Site& site, Int bytes);

  // Where this worker's value is to be put, in device memory.
  char* own() const { return meetings_.empty() ? slots_.get() + site_.worker * bytes_ : slot(0); }
  void merge(const Fold& fold) const;

 private:
  char* pair(std::size_t meeting) const { return slots_.get() + Int(meeting % 2) * 2 * bytes_; }
  char* slot(std::size_t meeting) const {
    return pair(meeting) + (meetings_[meeting].is_first ? 0 : bytes_);
  }

  Site& site_;
  Int bytes_;
  std::vector<Meeting> meetings_;
  Block slots_;
};

// The sums of all workers' values, place by place, on the host.
std::vector<Int> sum_of_all(Site& site, std::vector<Int> values);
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
