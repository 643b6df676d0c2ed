#include "server/plan/overlap.h"

#include <algorithm>

#include "server/plan/cost_model.h"

namespace gridloomd {
namespace {

constexpr Int most_instructions_ahead = 16;
// A GPU's chain needs boxes that start where its 16-byte accesses do.
constexpr Int row_alignment = 16;

// The points of the view that reach no further than the elements in `owned`.
Box within_reach(const View& view, const Margin& reach, const Margin& halo, const Box& owned) {
  Box box = view.preimage(owned);
  for (int axis = 0; axis < box.axes(); ++axis) {
    const auto [source, step, extent] = view.axes[axis];
    if (source == ViewAxis::repeats || halo.below[source] + halo.above[source] == 0) continue;
    // What is mirrored at an edge may come from as far off as either side reaches.
    const Int distance = std::max(reach.below[axis], reach.above[axis]);
    if (box.low[axis] > 0 || halo.wraps[source]) box.low[axis] += distance;
    if (box.high[axis] < extent || halo.wraps[source]) box.high[axis] -= distance;
  }
  return box;
}

}  // namespace

bool is_worth_overlapping(const Pass& pass, const Form& form, const Target& target,
                          int element_size) {
  const Box own =
      intersection(pass.split.anchor.preimage(pass.split.layout.largest_box()), pass.range.box);
  int sides = 0;
  double bytes = 0;
  for (const Halo& halo : pass.halos) {
    if (halo.margin.below.size() != own.axes()) return false;
    int own_sides = 0;
    for (int axis = 0; axis < own.axes(); ++axis) {
      const Int width = halo.margin.below[axis] + halo.margin.above[axis];
      if (width == 0) continue;
      // Rows' ends on their own cost a cache line each, and much of a tile.
      const Int rim = axis == form.inner() ? std::max(4 * width, 4 * row_alignment) : width;
      if (own.extent(axis) < 8 * rim) return false;
      own_sides += 2;
      bytes += double(width) * double(own.volume()) / double(own.extent(axis)) * element_size;
    }
    sides = std::max(sides, own_sides);
  }
  return time_of_exchange(bytes, target) > time_of_rims(sides, form, target);
}

void send_halos_ahead(const Pass& pass, Plan& plan) {
  for (const Halo& halo : pass.halos) {
    Pass* earliest = nullptr;
    for (Int i = std::ssize(plan) - 1;
         i >= std::max<Int>(std::ssize(plan) - most_instructions_ahead, 0); --i) {
      const auto* made = std::get_if<Allocate>(&plan[i]);
      if (std::holds_alternative<Release>(plan[i]) || (made && made->buffer != halo.buffer))
        continue;
      auto* other = std::get_if<Pass>(&plan[i]);
      if (other == nullptr || std::ranges::any_of(other->bindings, [&](const Binding& b) {
            return b.view.buffer == halo.buffer;
          }))
        break;
      earliest = other;
    }
    if (earliest != nullptr) earliest->halos_ahead.push_back(halo);
  }
}

Box interior_of(const Pass& pass, const Form& form, int worker,
                const std::function<const Layout&(BufferId)>& layout_of) {
  const Box own = pass.split.box_of(worker);
  Box box = own;
  for (const Halo& halo : pass.halos) {
    const Box owned = layout_of(halo.buffer).box_of(worker);
    for (int i = 0; i < std::ssize(pass.bindings); ++i) {
      const Binding& binding = pass.bindings[i];
      if (binding.view.buffer != halo.buffer || !pass.sweeps(form, i) ||
          binding.access == Access::staged)
        continue;
      box = intersection(box,
                         within_reach(binding.view, form.chain ? form.chain->halo : binding.margin,
                                      halo.margin, owned));
    }
  }
  const int last = box.axes() - 1;
  box.low[last] = own.low[last] + round_up(box.low[last] - own.low[last], row_alignment);
  if (box.high[last] < own.high[last])
    box.high[last] -= (box.high[last] - own.low[last]) % row_alignment;
  return box;
}

}  // namespace gridloomd
