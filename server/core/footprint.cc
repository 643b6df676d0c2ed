#include "server/core/footprint.h"

#include <algorithm>

namespace gridloomd {

Footprint Footprint::rows(int range_axes) {
  Footprint result = all(range_axes + 1);
  for (int axis = 0; axis < range_axes; ++axis) result.axes[axis] = {.follows = axis, .high = 0};
  return result;
}

Box Footprint::of(const Box& points, const Dims& shape) const {
  Box box = Box::none(shape.size());
  if (points.empty()) return box;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const auto [follows, scale, divisor, low, high] = axes[axis];
    const bool moves = follows != FootprintAxis::fixed;
    box.low[axis] = (moves ? points.low[int(follows)] / divisor * scale : 0) + low;
    box.high[axis] = (moves ? (points.high[int(follows)] - 1) / divisor * scale : 0) + high + 1;
  }
  return intersection(box, Box::of(shape));
}

Box Footprint::readers_of(const Box& elements, Box range) const {
  for (int axis = 0; axis < elements.axes(); ++axis) {
    const auto [follows, scale, divisor, low, high] = axes[axis];
    if (follows == FootprintAxis::fixed) continue;
    Int &first = range.low[int(follows)], &end = range.high[int(follows)];
    const Int most = ceil_div(end, divisor);
    first = std::max(
        first, std::clamp<Int>(ceil_div(elements.low[axis] - high, scale), 0, most) * divisor);
    end = std::min(
        end,
        std::clamp<Int>(floor_div(elements.high[axis] - 1 - low, scale) + 1, 0, most) * divisor);
  }
  return range;
}

}  // namespace gridloomd
