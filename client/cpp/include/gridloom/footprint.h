// What each point may read of an array that a `Whole` parameter gets, so that a worker holds and
// receives only that.
#pragma once

#include <gridloom/array.h>

namespace gridloom {

// From start + low to start + high, both included. start is i[axis] / divisor * scale.
struct FollowOptions {
  std::int64_t low = 0, high = 0, scale = 1, divisor = 1;
};

struct Follow {
  int axis;  // of the range
  FollowOptions options;
};

inline Follow follow(int axis, const FollowOptions& options = {}) { return {axis, options}; }

struct Footprint {
  using Axis = std::variant<std::int64_t, Slice, Follow>;

  Array array;
  std::vector<Axis> box;
  std::optional<Array> index;
};

// A follow(), a slice or a position for each of the array's first axes. The rest are whole.
template <class... Parts>
Footprint footprint(Array x, const Parts&... box) {
  return {std::move(x), {detail::widened(box)...}, {}};
}

struct FootprintOptions {
  Array index;  // lists positions along the first axis: one for each point, or a row of them
};

inline Footprint footprint(Array x, FootprintOptions options) {
  return {std::move(x), {}, std::move(options.index)};
}

}  // namespace gridloom
