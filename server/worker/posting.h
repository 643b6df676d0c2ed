// Takes a Scatter's updates to their owners.
//
// The kernel runs twice over a box, with no other effect: to count its updates for each owner, and
// to write them out. A box whose updates would not fit the outbox is halved first.
#pragma once

#include "server/worker/holdings.h"

namespace gridloomd {

struct Posting {
  Module &kernel, &absorber;
  Arguments& arguments;  // the kernel's
  std::function<void(const Box&)> visit;
  const Shard& cells;
  int update_size;
};

// Collective. Workers may have different numbers of boxes.
void post_updates(Site& site, const Posting& posting, std::vector<Box> boxes);

}  // namespace gridloomd
