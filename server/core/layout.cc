#include "server/core/layout.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "server/core/error.h"

namespace gridloomd {
namespace {

std::vector<Int> divisors_of(Int number) {
  std::vector<Int> found;
  for (Int small = 1; small * small <= number; ++small) {
    if (number % small != 0) continue;
    found.push_back(small);
    if (small * small < number) found.push_back(number / small);
  }
  std::sort(found.rbegin(), found.rend());
  return found;
}

struct GridSearch {
  Dims shape;
  PerAxis<bool> allowed;
  std::vector<Int> divisors;  // of the number of parts, the largest first
  Dims grid = shape, best;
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
    for (const Int here : divisors) {
      if (here > (allowed[axis] ? std::min(parts, shape[axis]) : 1) || parts % here != 0) continue;
      grid[axis] = here;
      place(axis + 1, parts / here, surface + double(here - 1) / double(shape[axis]));
      if (axis + 1 == shape.size()) return;
    }
  }
};

}  // namespace

Layout Layout::choose(const Dims& shape, const Target& target) {
  return along(shape, PerAxis<bool>::filled(shape.size(), true), target, target.min_shard_elements);
}

Layout Layout::along(const Dims& shape, const PerAxis<bool>& axes, const Target& target,
                     Int least_elements) {
  Int parts = std::min<Int>(target.workers, product(shape) / least_elements);
  int longest = -1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axes[axis] && (longest < 0 || shape[axis] > shape[longest])) longest = axis;
  }
  if (longest >= 0 && !target.shares.empty() && parts == target.workers && parts > 1) {
    // Uneven boxes are slabs.
    const double total = std::accumulate(target.shares.begin(), target.shares.end(), 0.0);
    std::vector<Int> starts{0};
    for (double sum = 0; const double share : target.shares)
      starts.push_back(std::llround((sum += share) / total * double(shape[longest])));
    starts.back() = shape[longest];
    return on_first_worker(shape).with_cuts(longest, std::move(starts));
  }
  for (; longest >= 0 && parts >= 2; --parts) {
    GridSearch search{shape, axes, divisors_of(parts)};
    search.place(0, parts, 0);
    if (!search.best.empty()) return {shape, search.best, false};
  }
  return whole(shape);
}

Layout Layout::place(const Dims& shape, const Target& target, const Placement& placement) {
  const std::vector<double>& weights = placement.weights;
  if (target.ignores_weights && !weights.empty()) return place(shape, target, {placement.axes});
  if (!placement.axes && weights.empty()) return choose(shape, target);
  PerAxis<bool> axes = PerAxis<bool>::filled(shape.size(), !placement.axes);
  for (const Int axis : placement.axes.value_or(std::vector<Int>{}))
    axes[checked_axis(axis, shape)] = true;
  if (weights.empty()) return along(shape, axes, target, 1);

  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (std::ssize(weights) != target.workers || !std::isfinite(total) || total <= 0 ||
      *std::ranges::min_element(weights) < 0 || (placement.axes && placement.axes->size() != 1)) {
    refuse(ErrorKind::invalid,
           "weights go with one split axis, and are {} numbers, one for each worker: none "
           "negative, and not all 0",
           target.workers);
  }
  Target weighted = target;
  weighted.shares = weights;
  return along(shape, axes, weighted, 1);
}

Layout Layout::cut(const std::vector<std::vector<Int>>& cuts, bool replicated) {
  Layout layout{.replicated = replicated};
  for (const std::vector<Int>& starts : cuts) {
    layout.shape.push_back(starts.back());
    layout.grid.push_back(std::ssize(starts) - 1);
  }
  bool is_even = true;
  for (int axis = 0; axis < layout.shape.size(); ++axis)
    is_even &= cuts[axis] == layout.cuts_on(axis);
  for (const std::vector<Int>& starts : cuts) {
    if (!is_even) layout.cuts.insert(layout.cuts.end(), starts.begin(), starts.end());
  }
  return layout;
}

Int Layout::start_of(int axis, Int part) const {
  if (cuts.empty()) return abi::part_start(shape[axis], grid[axis], part);
  return cuts[std::accumulate(grid.begin(), grid.begin() + axis, axis + part)];
}

std::vector<Int> Layout::cuts_on(int axis) const {
  std::vector<Int> starts(grid[axis] + 1);
  for (Int part = 0; part <= grid[axis]; ++part) starts[part] = start_of(axis, part);
  return starts;
}

Layout Layout::with_cuts(int axis, std::vector<Int> starts) const {
  std::vector<std::vector<Int>> all(shape.size());
  for (int other = 0; other < shape.size(); ++other)
    all[other] = other == axis ? std::exchange(starts, {}) : cuts_on(other);
  return cut(all, replicated);
}

std::optional<Layout> Layout::seen_through(const View& view) const {
  std::vector<std::vector<Int>> all;
  Int parts = 1;
  int last_split = -1;
  for (const auto [source, step, extent] : view.axes) {
    std::vector<Int>& starts = all.emplace_back(std::vector<Int>{0, extent});
    if (source == ViewAxis::repeats || grid[source] == 1) continue;
    if (step < 0 || source < std::exchange(last_split, source)) return std::nullopt;
    starts = cuts_on(source);
    for (Int& start : starts)
      start = std::clamp<Int>(ceil_div(start - view.origin[source], step), 0, extent);
    parts *= grid[source];
  }
  return parts == cells() ? std::optional(cut(all, replicated)) : std::nullopt;
}

Box Layout::largest_box() const {
  Box box = box_of(0);
  for (int axis = 0; axis < shape.size() && !cuts.empty(); ++axis) {
    for (Int part = 0; part < grid[axis]; ++part) {
      if (start_of(axis, part + 1) - start_of(axis, part) <= box.extent(axis)) continue;
      box.low[axis] = start_of(axis, part);
      box.high[axis] = start_of(axis, part + 1);
    }
  }
  return box;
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
    box.low[axis] = start_of(axis, rest % grid[axis]);
    box.high[axis] = start_of(axis, rest % grid[axis] + 1);
  }
  return box;
}

std::vector<int> Layout::holders(const Box& box, int workers) const {
  Box touched = intersection(box, Box::of(shape));
  if (touched.empty()) return {};
  std::vector<int> found(replicated ? workers : 0);
  std::ranges::iota(found, 0);
  if (replicated) return found;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const auto part_at = [&](Int position) -> Int {
      if (cuts.empty()) return abi::part_at(shape[axis], grid[axis], position);
      const auto first =
          cuts.begin() + std::accumulate(grid.begin(), grid.begin() + axis, Int{axis});
      return std::upper_bound(first, first + grid[axis], position) - first - 1;
    };
    touched.low[axis] = part_at(touched.low[axis]);
    touched.high[axis] = part_at(touched.high[axis] - 1) + 1;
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

Frame Frame::on(DeviceKind device, const Box& box, int element_size, Int aligned_column) {
  constexpr Int least_spread_plane = 64 << 10;
  const Frame frame = padded(box, element_size, aligned_column);
  const int planes = box.axes() - 3;
  const bool spreads = device == DeviceKind::cpu && planes >= 0 && box.extent(planes) > 1 &&
                       frame.strides[planes] >= least_spread_plane && 64 % element_size == 0;
  return spreads ? frame.spread(planes) : frame;
}

Frame Frame::spread(int axis) const {
  Frame frame = *this;
  Int stride = round_up(strides[axis], 1024) + 5 * 64;
  for (; axis >= 0; stride *= box.extent(axis--)) frame.strides[axis] = stride;
  frame.bytes += stride - strides[0] * box.extent(0);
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
