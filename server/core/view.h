// A view: an offset, steps and an axis map onto a buffer.
#pragma once

#include "server/core/box.h"

namespace gridloomd {

struct ViewAxis {
  static constexpr int repeats = -1;

  int source;  // the buffer's axis, or `repeats` for a new or a broadcast axis
  Int step;
  Int extent;

  auto operator<=>(const ViewAxis&) const = default;
};

// A buffer has at least one axis: a 0-d array is a view of one element.
struct View {
  BufferId buffer{};
  Dims origin;  // the buffer position of the view's first element
  PerAxis<ViewAxis> axes;

  // Of a new buffer for an array of this shape.
  static View whole(BufferId buffer, const Dims& shape);

  Dims shape() const;
  Box box() const { return Box::of(shape()); }

  // Whether the axis runs along the buffer's last.
  bool is_innermost(int axis) const { return axes[axis].source == origin.size() - 1; }

  // The same elements, with at least one axis, so that they form a box.
  View boxed() const;
  View broadcast(const Dims& shape) const;
  View transposed(const PerAxis<int>& order) const;
  View reversed_axes() const;
  // This view, if the buffer under it were the elements of `base`.
  View through(const View& base) const;

  // The least box of the buffer that holds these points.
  Box image(const Box& points) const;
  // The points whose elements lie in this box of the buffer.
  Box preimage(const Box& elements) const;
  // Whether the image of any box has no gaps.
  bool dense() const;

  auto operator<=>(const View&) const = default;
};

// Whether these points of two views share an element.
bool overlap(const View& a, const Box& a_points, const View& b, const Box& b_points);

}  // namespace gridloomd
