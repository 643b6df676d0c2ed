#include "server/plan/layout.h"

#include <limits>
#include <numeric>

namespace gridloomd {
namespace {

// Where part `i` of `parts` nearly equal ones starts.
Int cut(Int extent, Int parts, Int i) { return i * (extent / parts) + std::min(i, extent % parts); }

Int part_at(Int extent, Int parts, Int position) {
  const Int size = extent / parts, longer = extent % parts;
  return position < longer * (size + 1) ? position / (size + 1) : (position - longer) / size;
}

struct GridSearch {
  Dims shape, grid = shape, best;
  double least = std::numeric_limits<double>::infinity();

  // Ties go to the leading axes, whose halos are contiguous.
  void place(int axis, Int parts, double surface) {
    if (surface >= least * (1 - 1e-9)) return;
    if (axis == shape.size()) {
      if (parts > 1) return;
      best = grid;
      least = surface;
      return;
    }
    for (Int here = std::min(parts, shape[axis]); here >= 1; --here) {
      if (parts % here != 0) continue;
      grid[axis] = here;
      place(axis + 1, parts / here, surface + double(here - 1) / double(shape[axis]));
      if (axis + 1 == shape.size()) return;
    }
  }
};

}  // namespace

Layout Layout::choose(const Dims& shape, const Target& target) {
  Int parts = std::min<Int>(target.workers, product(shape) / target.min_shard_elements);
  for (; parts >= 2; --parts) {
    GridSearch search{shape};
    search.place(0, parts, 0);
    if (!search.best.empty()) return {shape, search.best, false};
  }
  return {shape, Dims::filled(shape.size(), 1), true};
}

Layout Layout::on_first_worker(const Dims& shape) {
  return {shape, Dims::filled(shape.size(), 1), false};
}

Box Layout::box_of(int worker) const {
  Box box = Box::of(shape);
  if (replicated) return box;
  if (worker >= cells()) return Box::none(shape.size());
  Int rest = worker;
  for (int axis = shape.size() - 1; axis >= 0; rest /= grid[axis--]) {
    box.low[axis] = cut(shape[axis], grid[axis], rest % grid[axis]);
    box.high[axis] = cut(shape[axis], grid[axis], rest % grid[axis] + 1);
  }
  return box;
}

std::vector<int> Layout::holders(const Box& box, int workers) const {
  Box touched = intersection(box, Box::of(shape));
  if (touched.empty()) return {};
  std::vector<int> found(replicated ? workers : 0);
  std::iota(found.begin(), found.end(), 0);
  if (replicated) return found;
  for (int axis = 0; axis < shape.size(); ++axis) {
    touched.low[axis] = part_at(shape[axis], grid[axis], touched.low[axis]);
    touched.high[axis] = part_at(shape[axis], grid[axis], touched.high[axis] - 1) + 1;
  }
  for_each_point(touched, [&](const Dims& cell) {
    Int worker = 0;
    for (int axis = 0; axis < cell.size(); ++axis) worker = worker * grid[axis] + cell[axis];
    found.push_back(static_cast<int>(worker));
  });
  return found;
}

Margin Margin::none(int axes) {
  return {Dims::filled(axes, 0), Dims::filled(axes, 0), PerAxis<bool>::filled(axes, false)};
}

bool Margin::empty() const { return *this == none(below.size()); }

Margin Margin::widened(const Margin& other) const {
  Margin result = *this;
  for (int axis = 0; axis < below.size(); ++axis) {
    result.below[axis] = std::max(below[axis], other.below[axis]);
    result.above[axis] = std::max(above[axis], other.above[axis]);
    result.wraps[axis] = wraps[axis] || other.wraps[axis];
  }
  return result;
}

Box Margin::around(const Box& box, const Dims& shape) const {
  if (box.empty()) return box;
  Box result = box;
  for (int axis = 0; axis < box.axes(); ++axis) {
    result.low[axis] -= below[axis];
    result.high[axis] += above[axis];
    if (wraps[axis]) continue;
    result.low[axis] = std::max<Int>(result.low[axis], 0);
    result.high[axis] = std::min(result.high[axis], shape[axis]);
  }
  return result;
}

Frame Frame::dense(const Box& box, int element_size) {
  Frame frame{box, box.low, 0, element_size};
  for (int axis = box.axes() - 1; axis >= 0; --axis) {
    frame.strides[axis] = frame.bytes;
    frame.bytes *= box.extent(axis);
  }
  return frame;
}

Frame Frame::padded(const Box& box, int element_size, Int aligned_column) {
  const int last = box.axes() - 1;
  const Int row_bytes = box.extent(last) * element_size, line_bytes = row_bytes < 2048 ? 16 : 64;
  if (box.empty() || row_bytes < least_aligned_row || line_bytes % element_size != 0) {
    return dense(box, element_size);
  }
  const Int per_line = line_bytes / element_size, before = aligned_column - box.low[last];
  Box wider = box;
  wider.high[last] = box.low[last] + round_up(box.extent(last), per_line);
  Frame frame = dense(wider, element_size);
  frame.box = box;
  frame.lead = (round_up(before, per_line) - before) * element_size;
  frame.bytes += round_up(frame.lead, line_bytes);
  return frame;
}

Int Frame::offset_of(const Dims& position) const {
  Int offset = lead;
  for (int axis = 0; axis < box.axes(); ++axis) {
    offset += (position[axis] - box.low[axis]) * strides[axis];
  }
  return offset;
}

}  // namespace gridloomd
