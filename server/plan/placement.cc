#include "server/plan/placement.h"

#include <numeric>

namespace gridloomd {
namespace {

// How much wider than a stencil's radius a halo may be, so that shifted views still use one.
constexpr Int slack = 4;

// The holder of the range's first or last point, if it needs anything.
std::optional<int> worker_at_end(const Need& need, bool last) {
  const Split& split = need.split;
  if (split.layout.replicated || split.range.empty()) return std::nullopt;
  const Dims one = Dims::filled(split.range.axes(), 1),
             point = last ? split.range.high - one : split.range.low;
  const std::vector<int> holders =
      split.layout.holders(split.anchor.image({point, point + one}), 0);
  if (holders.empty() || need.box_of(holders[0]).empty()) return std::nullopt;
  return holders[0];
}

std::vector<int> busy_workers(const Split& split, int workers) {
  std::vector<int> all(split.layout.replicated ? workers : split.layout.cells());
  std::ranges::iota(all, 0);
  return all;
}

// Appends the workers whose places in the grid differ from this one's on one axis at most.
void add_line(std::vector<int>& line, const Dims& grid, int axis, int worker) {
  const Int stride =
      std::accumulate(grid.begin() + axis + 1, grid.end(), Int{1}, std::multiplies());
  const Int first = worker - worker / stride % grid[axis] * stride;
  for (Int part = 0; part < grid[axis]; ++part) line.push_back(int(first + part * stride));
}

// Whether, along each axis of the buffer, a worker's need depends on its place on that axis alone.
bool is_aligned(const Need& need, const Layout& layout) {
  if (need.split.layout.grid != layout.grid) return false;
  for (int axis = 0; axis < need.view.axes.size(); ++axis) {
    const int source = need.view.axes[axis].source;
    const Int follows = need.footprint.axes.empty() ? axis : need.footprint.axes[axis].follows;
    if (source != ViewAxis::repeats && follows != FootprintAxis::fixed &&
        need.split.anchor.axes[int(follows)].source != source)
      return false;
  }
  return true;
}

// On each axis and side, one of these reaches as far beyond its shard as any worker does.
std::vector<int> furthest_reaching(const Need& need, const Layout& layout, bool is_shift,
                                   int workers) {
  const std::optional<int> first = worker_at_end(need, false), last = worker_at_end(need, true);
  // Only the array's edges make a difference to a shift, and the two ends are not cut short alike.
  if (first && last && is_shift) return {*first, *last};
  if (!first || !is_aligned(need, layout)) return busy_workers(need.split, workers);
  std::vector<int> lines;
  for (int axis = 0; axis < layout.grid.size(); ++axis) add_line(lines, layout.grid, axis, *first);
  return lines;
}

}  // namespace

std::optional<Margin> halo_for(const Need& need, const Layout& layout, int workers) {
  const int axes = layout.shape.size();
  Margin halo = Margin::none(axes);
  if (layout.replicated) return halo;

  Dims radius = Dims::filled(axes, 0);
  bool unit_steps = true;
  for (int axis = 0; axis < need.view.axes.size(); ++axis) {
    const auto [source, step, extent] = need.view.axes[axis];
    if (source == ViewAxis::repeats || layout.grid[source] == 1) continue;
    radius[source] = need.margin.below[axis];
    unit_steps &= std::abs(step) == 1;
    halo.wraps[source] = need.margin.wraps[axis];
    // Beyond the edge of a smaller view lie other elements, and no room for a periodic image.
    if (halo.wraps[source] && extent != layout.shape[source]) return std::nullopt;
  }

  const Split& split = need.split;
  const bool is_shift = unit_steps && need.footprint.axes.empty() && split.grain.empty() &&
                        split.layout == layout && split.anchor.axes == need.view.axes;
  if (is_shift && split.anchor.origin == need.view.origin) {
    halo.below = halo.above = radius;
    return halo;
  }

  for (const int worker : furthest_reaching(need, layout, is_shift, workers)) {
    const Box needed = need.view.image(need.box_of(worker)), held = layout.box_of(worker);
    if (needed.empty()) continue;
    if (held.empty()) return std::nullopt;
    for (int axis = 0; axis < axes; ++axis) {
      if (layout.grid[axis] == 1) continue;
      halo.below[axis] = std::max(halo.below[axis], held.low[axis] - needed.low[axis]);
      halo.above[axis] = std::max(halo.above[axis], needed.high[axis] - held.high[axis]);
      if (std::max(halo.below[axis], halo.above[axis]) > radius[axis] + slack) return std::nullopt;
    }
  }
  return halo;
}

Int largest_box(const Need& need, int workers) {
  Int largest = 0;
  int best = 0;
  const auto look_at = [&](const std::vector<int>& candidates) {
    for (const int worker : candidates) {
      const Int volume = need.box_of(worker).volume();
      if (volume > largest) best = worker;
      largest = std::max(largest, volume);
    }
  };
  const std::optional<int> first = worker_at_end(need, false);
  look_at(first ? std::vector{*first} : busy_workers(need.split, workers));
  // The volume has a factor for each axis of the grid, so each can be searched on its own.
  for (int axis = 0; first && axis < need.split.layout.grid.size(); ++axis) {
    std::vector<int> line;
    add_line(line, need.split.layout.grid, axis, best);
    look_at(line);
  }
  return largest;
}

}  // namespace gridloomd
