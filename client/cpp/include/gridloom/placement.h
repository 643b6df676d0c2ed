// Where arrays lie. docs/placement.md has the rules.
#pragma once

#include <gridloom/types.h>

namespace gridloom {

// How a new array is divided among the workers. By default, into boxes of least surface.
struct Placement {
  Axes split = std::nullopt;         // that may be split; with {} every worker holds it all
  std::vector<double> weights = {};  // one for each worker, which gets a slab in proportion
};

// The box that a worker holds, from `low` up to but not including `high`.
struct Shard {
  int worker;
  std::vector<std::int64_t> low, high;
  std::int64_t bytes;  // without its halo

  bool operator==(const Shard&) const = default;
};

}  // namespace gridloom
