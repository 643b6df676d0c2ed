#include "server/core/view.h"

#include <algorithm>
#include <cstdlib>

namespace gridloomd {
namespace {

// The gap between a view's elements along each axis of its buffer.
Dims gaps(const View& view) {
  Dims gaps = Dims::filled(view.origin.size(), 1);
  for (const ViewAxis& axis : view.axes) {
    if (axis.source != ViewAxis::repeats) gaps[axis.source] = std::abs(axis.step);
  }
  return gaps;
}

}  // namespace

View View::whole(BufferId buffer, const Dims& shape) {
  View view{buffer, Dims::filled(std::max(shape.size(), 1), 0), {}};
  for (int axis = 0; axis < shape.size(); ++axis) view.axes.push_back({axis, 1, shape[axis]});
  return view;
}

Dims View::shape() const {
  Dims shape;
  for (const ViewAxis& axis : axes) shape.push_back(axis.extent);
  return shape;
}

View View::boxed() const { return axes.empty() ? broadcast({1}) : *this; }

View View::broadcast(const Dims& shape) const {
  View result{buffer, origin, {}};
  const int added = shape.size() - axes.size();
  for (int axis = 0; axis < shape.size(); ++axis) {
    const bool kept = axis >= added && axes[axis - added].extent == shape[axis];
    result.axes.push_back(kept ? axes[axis - added] : ViewAxis{ViewAxis::repeats, 1, shape[axis]});
  }
  return result;
}

View View::transposed(const PerAxis<int>& order) const {
  View result{buffer, origin, {}};
  for (const int axis : order) result.axes.push_back(axes[axis]);
  return result;
}

View View::reversed_axes() const {
  View result = *this;
  std::ranges::reverse(result.axes);
  return result;
}

View View::through(const View& base) const {
  const View under = base.boxed();
  View result{base.buffer, base.origin, axes};
  for (int axis = 0; axis < origin.size(); ++axis) {
    const ViewAxis& lower = under.axes[axis];
    if (lower.source != ViewAxis::repeats) result.origin[lower.source] += origin[axis] * lower.step;
  }
  for (ViewAxis& axis : result.axes) {
    if (axis.source == ViewAxis::repeats) continue;
    axis.step *= under.axes[axis.source].step;
    axis.source = under.axes[axis.source].source;
  }
  return result;
}

Box View::image(const Box& points) const {
  if (points.empty()) return Box::none(origin.size());
  Box result{origin, origin};
  for (Int& high : result.high) ++high;
  for (int axis = 0; axis < axes.size(); ++axis) {
    const auto [source, step, extent] = axes[axis];
    if (source == ViewAxis::repeats) continue;
    const Int first = points.low[axis] * step, last = (points.high[axis] - 1) * step;
    result.low[source] += std::min(first, last);
    result.high[source] += std::max(first, last);
  }
  return result;
}

Box View::preimage(const Box& elements) const {
  Box result = box();
  if (intersection(image(result), elements).empty()) return Box::none(axes.size());
  for (int axis = 0; axis < axes.size(); ++axis) {
    const auto [source, step, extent] = axes[axis];
    if (source == ViewAxis::repeats) continue;
    const Int low = elements.low[source] - origin[source];
    const Int last = elements.high[source] - 1 - origin[source];
    result.low[axis] = std::max<Int>(ceil_div(step > 0 ? low : -last, std::abs(step)), 0);
    result.high[axis] = std::min(floor_div(step > 0 ? last : -low, std::abs(step)) + 1, extent);
  }
  return result;
}

bool View::dense() const {
  return std::ranges::all_of(axes, [](const ViewAxis& axis) { return std::abs(axis.step) == 1; });
}

bool overlap(const View& a, const Box& a_points, const View& b, const Box& b_points) {
  if (a.buffer != b.buffer) return false;
  const Box a_box = a.image(a_points), b_box = b.image(b_points);
  const Box common = intersection(a_box, b_box);
  if (common.empty()) return false;
  const Dims a_gaps = gaps(a), b_gaps = gaps(b);
  for (int axis = 0; axis < common.axes(); ++axis) {
    // Walk the sparser progression. Its remainders by the other's gap repeat within that gap.
    Int sparse_first = a_box.low[axis], sparse_gap = a_gaps[axis];
    Int other_first = b_box.low[axis], other_gap = b_gaps[axis];
    if (sparse_gap < other_gap) {
      std::swap(sparse_first, other_first);
      std::swap(sparse_gap, other_gap);
    }
    Int at = sparse_first + round_up(common.low[axis] - sparse_first, sparse_gap);
    for (Int tries = 1; at < common.high[axis] && (at - other_first) % other_gap != 0; ++tries) {
      if (tries == other_gap) return false;
      at += sparse_gap;
    }
    if (at >= common.high[axis]) return false;
  }
  return true;
}

}  // namespace gridloomd
