// Counts what workers send each other.
#pragma once

#include "server/plan/need.h"

namespace gridloomd {

struct Traffic {
  double messages = 0, bytes = 0;                // of all workers
  double worker_messages = 0, worker_bytes = 0;  // the most that one sends or receives
  double rounds = 0;                             // that wait for each other

  // Every worker sends this much.
  static Traffic of_each(int workers, double messages, double bytes, double rounds = 1);

  // Past a million transfers, this counts those of a sample of the workers.
  static Traffic of(const Need& need, const Layout& layout, int element_size, Direction direction,
                    int workers);
  // Each worker has this many bytes: for all to get, to merge, or to deal out among all.
  static Traffic to_gather(Int bytes, int workers);
  static Traffic to_merge(Int bytes, int workers);
  static Traffic to_deal(double bytes, int workers, Int rounds = 1);
};

}  // namespace gridloomd
