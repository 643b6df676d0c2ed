// Carries out Needs. Every call is collective over the workers concerned.
#pragma once

#include "server/plan/need.h"
#include "server/store/shard.h"
#include "server/worker/site.h"

namespace gridloomd {

void copy(Site& site, const Strided& to, const Strided& from, const Box& points, int element_size);
// Packs the parts of `from` at these positions of its first axis. `row` is the one at 0.
void gather_rows(Site& site, char* to, const Strided& from, const Box& row, int element_size,
                 const char* positions, Int count);

// Carries out transfers between a worker's own elements and its window, as far as they lie in
// `chosen`.
Transport::Finish start_transfers(Site& site, const Transfers& transfers, Direction direction,
                                  const Strided& own, const Strided& window, const Box& chosen,
                                  int element_size, bool at_once);

// A Need, with this worker's transfers worked out once for any number of uses.
class Route {
 public:
  Route(const Need& need, const Layout& layout, Direction direction, const Site& site);

  const Box& box() const { return box_; }

  // Moves the elements that lie in the box `only` of the buffer, between the shards and `window`,
  // which holds box(). If `window` is the shard itself, this fills its halo.
  void move(Site& site, const Shard& shard, const Strided& window, const Box& only) const {
    start(site, shard, window, only, true)();
  }
  // The same, but the last elements arrive when the result is called. It has read all by then.
  Transport::Finish start(Site& site, const Shard& shard, const Strided& window, const Box& only,
                          bool at_once) const;

 private:
  View view_;
  Box box_;
  Direction direction_;
  Transfers transfers_;
};

// A worker's box of a Need, in memory of its own.
struct Window {
  Window(Pool& pool, const Box& box, const View& view, int element_size);
  static Strided dense(const char* block, const Box& box, const View& view, int element_size);

  Block block;
  Strided elements;
  Version version;
};

// A sibling of `shard` that holds these boxes of it.
Shard copy_shard(Site& site, const Shard& shard, const Margin& room, std::span<const Box> boxes);

}  // namespace gridloomd
