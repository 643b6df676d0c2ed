#include "server/plan/placement.h"

#include <gtest/gtest.h>

#include <random>

namespace gridloomd {
namespace {

constexpr int workers = 24;

class RandomNeeds {
 public:
  // Of shifted and reversed views, with margins or footprints.
  std::pair<Need, Layout> next() {
    const Dims shape{between(8, 40), between(8, 40)},
        extent = shape - Dims{between(0, 4), between(0, 4)};
    const Layout layout = Layout::choose(shape, {workers});
    const Int step = between(0, 3) == 0 ? -1 : 1;
    Need need{{layout, view_of(shape, extent, step), Box::of(extent)},
              view_of(shape, extent, step),
              Margin::none(2)};
    for (int axis = 0; axis < 2; ++axis) {
      need.split.range.low[axis] = between(0, 1) * between(0, extent[axis] / 2);
      need.margin.below[axis] = need.margin.above[axis] = between(0, 3);
    }
    if (between(0, 3) == 0) {
      need.margin = Margin::none(2);
      for (Int axis = 0; axis < 2; ++axis)
        need.footprint.axes.push_back({between(0, 7) == 0 ? 1 - axis : axis, between(1, 2),
                                       between(1, 2), between(-2, 0), between(0, 2)});
    }
    if (between(0, 5) == 0)
      need.split.layout = Layout::choose(shape + Dims{between(0, 2), between(0, 2)}, {workers});
    return {need, layout};
  }

 private:
  Int between(Int low, Int high) { return std::uniform_int_distribution(low, high)(random_); }

  View view_of(const Dims& shape, const Dims& extent, Int step) {
    View view = View::whole({}, extent);
    for (int axis = 0; axis < 2; ++axis) {
      view.origin[axis] =
          between(0, shape[axis] - extent[axis]) + (step < 0 ? extent[axis] - 1 : 0);
      view.axes[axis].step = step;
    }
    return view;
  }

  std::minstd_rand random_;
};

TEST(Placement, FindsFromAFewWorkersWhatALookAtAllWould) {
  RandomNeeds needs;
  int halos = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const auto [need, layout] = needs.next();
    const std::optional<Margin> halo = halo_for(need, layout, workers);
    halos += halo.has_value();
    Int largest = 0;
    for (int worker = 0; worker < workers; ++worker) {
      const Box box = need.box_of(worker);
      largest = std::max(largest, box.volume());
      if (halo && !box.empty()) {
        ASSERT_TRUE(
            halo->around(layout.box_of(worker), layout.shape).contains(need.view.image(box)))
            << trial;
      }
    }
    ASSERT_EQ(largest_box(need, workers), largest) << trial;
  }
  EXPECT_GT(halos, 1500);
}

}  // namespace
}  // namespace gridloomd
