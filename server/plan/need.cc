#include "server/plan/need.h"

namespace gridloomd {

Split Split::like(const Layout& layout) {
  return {layout, View::whole({}, layout.shape), Box::of(layout.shape)};
}

Box Split::box_of(int worker) const {
  Box box = intersection(anchor.preimage(layout.box_of(worker)), range);
  for (int axis = 0; axis < grain.size() && !box.empty(); ++axis) {
    for (Int* end : {&box.low[axis], &box.high[axis]})
      *end = std::min(range.low[axis] + round_up(*end - range.low[axis], grain[axis]),
                      range.high[axis]);
  }
  return box;
}

std::vector<int> Split::workers_in(Box points, int workers) const {
  for (int axis = 0; axis < grain.size() && !points.empty(); ++axis)
    points.low[axis] -= grain[axis] - 1;
  return layout.holders(anchor.image(intersection(points, range)), workers);
}

Need Need::halo(BufferId buffer, const Layout& layout, const Margin& margin) {
  return {Split::like(layout), View::whole(buffer, layout.shape), margin};
}

Need Need::at_first_worker(const View& view, const Box& points) {
  Split split = Split::like(Layout::on_first_worker(view.shape()));
  split.range = points;
  return {split, view, Margin::none(points.axes())};
}

Box Need::box_of(int worker) const {
  Box box = footprint.axes.empty() ? margin.around(split.box_of(worker), view.shape())
                                   : footprint.of(split.box_of(worker), view.shape());
  if (box.empty()) return box;
  for (int axis = 0; axis < box.axes(); ++axis) {
    if (view.axes[axis].source != ViewAxis::repeats) continue;
    box.low[axis] = 0;
    box.high[axis] = 1;
  }
  return box;
}

Transfers Need::transfers(const Layout& layout, Direction direction, int worker,
                          int workers) const {
  const Dims shape = view.shape();
  const bool is_local = layout.replicated && direction == Direction::gather;
  Transfers result;
  const auto add = [](std::vector<Transfer>& list, int peer, const Box& points, const Dims& shift) {
    if (!points.empty()) list.push_back({peer, points, shift});
  };

  const Box wanted = box_of(worker);
  for_each_image(wanted, shape, [&](const Dims& shift) {
    const Box part = intersection(wanted.shifted(-shift), view.box());
    if (is_local) return add(result.wanted, worker, part, shift);
    for (const int peer : layout.holders(view.image(part), workers)) {
      add(result.wanted, peer, intersection(part, view.preimage(layout.box_of(peer))), shift);
    }
  });

  const Box held = view.preimage(layout.box_of(worker));
  if (is_local || held.empty()) return result;
  const auto serve = [&](const Box& points, const Dims& shift) {
    for (const int peer : split.workers_in(points, workers)) {
      if (peer != worker)
        add(result.held, peer, intersection(box_of(peer).shifted(-shift), held), shift);
    }
  };
  if (!footprint.axes.empty()) {
    serve(footprint.readers_of(held, split.range), Dims::filled(shape.size(), 0));
    return result;
  }
  const Margin inverse{margin.above, margin.below, PerAxis<bool>::filled(shape.size(), true)};
  for_each_image(margin.around(split.range, shape), shape, [&](const Dims& shift) {
    serve(inverse.around(held.shifted(shift), shape), shift);
  });
  return result;
}

}  // namespace gridloomd
