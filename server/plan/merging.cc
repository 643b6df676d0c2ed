#include "server/plan/merging.h"

#include <algorithm>

namespace gridloomd {
namespace {

// Up to this, one collective call and one merge are quicker than several small ones.
constexpr Int most_gathered_bytes = 16 << 10;

}  // namespace

std::vector<Meeting> meetings_of(int worker, int workers, Int bytes) {
  std::vector<Meeting> meetings;
  if (workers * bytes <= most_gathered_bytes) return meetings;
  for (int low = 0, high = workers; high - low > 1;) {
    const int half = (high - low + 1) / 2, middle = low + half;
    if (worker >= middle) {
      Meeting& meeting = meetings.emplace_back(Meeting{false, worker - half, {worker - half}});
      if (worker == high - 1 && high - middle < half) meeting.to.push_back(middle - 1);
      low = middle;
    } else {
      meetings.push_back(worker + half < high ? Meeting{true, worker + half, {worker + half}}
                                              : Meeting{true, high - 1, {}});
      high = middle;
    }
  }
  std::ranges::reverse(meetings);
  return meetings;
}

}  // namespace gridloomd
