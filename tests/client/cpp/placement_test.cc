#include "fixture.h"

namespace {

using Placement = OnThreeRanks;

std::vector<std::int64_t> extents(const gl::Array& x, int axis) {
  std::vector<std::int64_t> each;
  for (const gl::Shard& shard : x.shards()) each.push_back(shard.high[axis] - shard.low[axis]);
  return each;
}

TEST_F(Placement, IsChosenWhenAnArrayIsMadeUploadedOrLoaded) {
  const gl::Placement uneven{.split = 0, .weights = {1, 0, 3}};
  const gl::Array x = gl::asarray(counting<int>(8 * 30), {8, 30}, uneven);
  EXPECT_THAT(extents(x, 0), ElementsAre(2, 0, 6));
  EXPECT_EQ(x.shards()[2], (gl::Shard{2, {2, 0}, {8, 30}, 6 * 30 * sizeof(int)}));
  EXPECT_EQ(x[3].shards(), x.shards());
  EXPECT_EQ(gl::zeros<int>({8, 30}, uneven).shards(), x.shards());
  EXPECT_EQ(gl::zeros_like(x).shards(), x.shards());
  EXPECT_EQ(gl::zeros_like(x, "bool").dtype(), "bool");
  EXPECT_THAT(extents(gl::arange(8, {.placement = uneven}), 0), ElementsAre(2, 0, 6));
  EXPECT_THAT(extents(gl::asarray(counting<int>(8), {8}, {.split = {}}), 0), ElementsAre(8, 8, 8));

  gl::save(scratch.path() / "x.npy", x);
  const gl::Array loaded = gl::load(scratch.path() / "x.npy", {.placement = uneven});
  EXPECT_EQ(loaded.shards(), x.shards());
  EXPECT_EQ(loaded.to_vector<int>(), counting<int>(8 * 30));

  EXPECT_THROW(gl::zeros<int>({8, 30}, {.split = 2}), gl::InvalidRequest);
  EXPECT_THROW(gl::zeros<int>({8, 30}, {.split = 0, .weights = {1, 3}}), gl::InvalidRequest);
}

TEST_F(Placement, ChangesWithRedistribute) {
  const gl::Array x = gl::asarray(counting<int>(6 * 30), {6, 30}, {.split = {}});
  const gl::Array by_rows = gl::redistribute(x, {.split = 0}), by_default = gl::redistribute(x);
  EXPECT_THAT(extents(by_rows, 0), ElementsAre(2, 2, 2));
  EXPECT_THAT(extents(by_default, 1), ElementsAre(10, 10, 10));
  EXPECT_EQ(gl::redistribute(by_rows, {.weights = {3, 2, 1}}).to_vector<int>(),
            counting<int>(6 * 30));
}

TEST_F(Placement, FollowsMeasuredSpeedsWhenRebalancing) {
  // It is slow in the first third, so the first worker seems slow.
  const gl::Kernel uneven(R"(
    void uneven(Index<1> i, uint32_t& x) {
      for (int n = i[0] < i.extent(0) / 3 ? 3000 : 10; n > 0; --n) x = x * x + n;
    })",
                          "uneven");
  const gl::Array x = gl::zeros<std::uint32_t>({90'000});
  gl::tune({.rebalance = true});
  for (int step = 0; step < 300 && extents(x, 0)[0] == 30'000; ++step) {
    uneven(x);
    gl::sync();
  }
  EXPECT_LT(extents(x, 0)[0], 30'000);
}

}  // namespace
