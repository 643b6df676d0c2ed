// Times the way between workers.
#pragma once

#include <optional>

#include "server/worker/mover.h"

namespace gridloomd {

struct Link {
  int peer;
  double latency, bandwidth;  // seconds, and bytes a second each way
};

// The quickest of a few tries, in seconds for each of its `rounds`. Both peers must take part.
double time_an_exchange(Device& device, Transport& transport, const Message& out, const Message& in,
                        int rounds);

// Collective. The link to the next worker in a ring; of two workers, only the first has one.
// `is_intact` says whether all that this worker has received is what was sent.
std::optional<Link> measure_link(Site& site, Transport& transport, bool& is_intact);

}  // namespace gridloomd
