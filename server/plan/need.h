// The one general box-to-box transfer.
//
// A Need says, for all workers at once, which box of a view each of them wants. From it any worker
// derives what it receives and what it sends, looking only at the peers concerned. A halo, a
// transposed argument, an upload and a download are all Needs.
#pragma once

#include "server/core/footprint.h"
#include "server/core/layout.h"
#include "server/core/view.h"

namespace gridloomd {

// Divides a range among the workers: each takes the points whose element of `anchor` it holds.
struct Split {
  Layout layout;
  View anchor;  // onto a buffer of that layout; which buffer does not matter
  Box range;
  Dims grain;  // unless empty, boxes start at its multiples within the range

  static Split like(const Layout& layout);

  Box box_of(int worker) const;
  std::vector<int> workers_in(Box points, int workers) const;

  auto operator<=>(const Split&) const = default;
};

// A part of a wanted box, and the worker at its other end.
struct Transfer {
  int peer;
  Box points;  // of the view
  Dims shift;  // where they lie in the wanted box: nonzero for a periodic image
};

// The parts between any two workers are in the same order on both sides.
struct Transfers {
  std::vector<Transfer> wanted;  // this worker's box, by the holder of each part, itself included
  std::vector<Transfer> held;    // the parts of other workers' boxes that this one holds
};

enum class Direction {
  gather,   // from the shards to the wanted boxes
  scatter,  // back, to every worker that holds an element
};

struct Need {
  Split split;
  View view;
  Margin margin;
  Footprint footprint;  // unless empty, it leads from the split's points to the view's

  static Need halo(BufferId buffer, const Layout& layout, const Margin& margin);
  // These points of a view, on worker 0 alone.
  static Need at_first_worker(const View& view, const Box& points);

  // Along a broadcast axis, this is one element wide.
  Box box_of(int worker) const;

  // `layout` is that of the view's buffer.
  Transfers transfers(const Layout& layout, Direction direction, int worker, int workers) const;

  auto operator<=>(const Need&) const = default;
};

}  // namespace gridloomd
