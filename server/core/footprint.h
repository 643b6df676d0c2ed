// Which elements of an array a point may read: a box that moves with the point.
#pragma once

#include "server/core/box.h"

namespace gridloomd {

// Along one axis of the array, the point at p reads from start + low to start + high, both
// included, where start is p[follows] / divisor * scale.
struct FootprintAxis {
  static constexpr int fixed = -1;  // for `follows`: start is 0
  static constexpr Int far = Int{1} << 58;

  Int follows = fixed, scale = 1, divisor = 1;
  Int low = 0, high = far;

  auto operator<=>(const FootprintAxis&) const = default;
};

struct Footprint {
  PerAxis<FootprintAxis> axes;

  static Footprint all(int axes) { return {PerAxis<FootprintAxis>::filled(axes, {})}; }
  // Each point's own trailing axis.
  static Footprint rows(int range_axes);

  bool is_all() const { return *this == all(axes.size()); }
  // What these points read of an array of `shape`.
  Box of(const Box& points, const Dims& shape) const;
  // A box around the points of `range` that read any of these elements.
  Box readers_of(const Box& elements, Box range) const;

  auto operator<=>(const Footprint&) const = default;
};

}  // namespace gridloomd
