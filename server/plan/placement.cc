#include "server/plan/placement.h"

namespace gridloomd {
namespace {

// How much wider than a stencil's radius a halo may be, so that shifted views still use one.
constexpr Int slack = 4;

int busy_workers(const Split& split, int workers) {
  return split.layout.replicated ? workers : split.layout.cells();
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
  if (unit_steps && need.footprint.axes.empty() && split.grain.empty() && split.layout == layout &&
      split.anchor.origin == need.view.origin && split.anchor.axes == need.view.axes) {
    halo.below = halo.above = radius;
    return halo;
  }

  for (int worker = 0; worker < busy_workers(split, workers); ++worker) {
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
  for (int worker = 0; worker < busy_workers(need.split, workers); ++worker) {
    largest = std::max(largest, need.box_of(worker).volume());
  }
  return largest;
}

}  // namespace gridloomd
