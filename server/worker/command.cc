#include "server/worker/command.h"

namespace gridloomd {

void Report::merge(Report later) {
  if (!failure) failure = std::move(later.failure);
  usage.insert(usage.end(), later.usage.begin(), later.usage.end());
  faults.insert(faults.end(), later.faults.begin(), later.faults.end());
  std::stable_sort(faults.begin(), faults.end(), [](auto& a, auto& b) { return a.tag < b.tag; });
  const auto same_pass = [](auto& a, auto& b) { return a.tag == b.tag; };
  faults.erase(std::unique(faults.begin(), faults.end(), same_pass), faults.end());
}

}  // namespace gridloomd
