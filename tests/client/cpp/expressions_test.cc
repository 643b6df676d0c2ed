#include <fstream>

#include "fixture.h"

namespace {

using Expressions = OnThreeRanks;

TEST_F(Expressions, BroadcastAndPromoteAsInNumPy) {
  const gl::Array x = gl::asarray(std::vector<float>{1, 4, 9}), n = gl::arange(2);
  EXPECT_THAT((2.0 * sqrt(x) - 1).to_vector<float>(), ElementsAre(1, 3, 5));
  EXPECT_THAT((n[gl::all, gl::newaxis] + x).to_vector<double>(), ElementsAre(1, 4, 9, 2, 5, 10));
  EXPECT_THAT(where((x > 1) & !(x == 9), -x, 0).to_vector<float>(), ElementsAre(0, -4, 0));
  EXPECT_THROW(x + n, gl::ShapeError);
  EXPECT_THROW(n /= 2, gl::TypeError);
}

TEST_F(Expressions, UpdateSlicesFromTheValuesBefore) {
  const gl::Array u = gl::arange(5);
  gl::repeat(2, [&] { u[gl::Slice{1}] += u[gl::Slice{0, -1}]; });
  EXPECT_THAT(u.to_vector<std::int64_t>(), ElementsAre(0, 1, 4, 8, 12));
}

TEST_F(Expressions, FindAndAssignAtPositions) {
  const gl::Array x = gl::arange(6), odd = flatnonzero(x % 2);
  EXPECT_THAT(lower_bound(odd, x).to_vector<std::int64_t>(), ElementsAre(0, 0, 1, 1, 2, 2));
  put(x, odd, gl::integers(1, 7, 7, {3}));
  EXPECT_THAT(x.to_vector<std::int64_t>(), ElementsAre(0, 7, 2, 7, 4, 7));
  EXPECT_NEAR(sum(gl::uniform(1, {10'000})).item<double>(), 5000, 150);
}

TEST_F(Expressions, AreFetchedAsTheyWereWhileLaterWorkIsQueued) {
  const gl::Array x = gl::zeros<int>({400'000});
  std::vector<std::future<std::vector<int>>> snapshots;
  snapshots.reserve(4);
  for (int i = 0; i < 4; ++i) snapshots.push_back((x += 1).fetch<int>());
  EXPECT_EQ(max(x).item<int>(), 4);
  for (int i = 3; i >= 0; --i) EXPECT_EQ(snapshots[i].get(), std::vector(400'000, i + 1));

  gl::repeat(std::int64_t{1} << 60, [&] { x += 1; });
  std::future<void> endless = gl::done();
  EXPECT_EQ(endless.wait_for(std::chrono::milliseconds(10)), std::future_status::timeout);
  gl::cancel();
  EXPECT_THROW(endless.get(), gl::Cancelled);
}

TEST_F(Expressions, GoToHdf5AndIntoATrace) {
  gl::trace(scratch.path() / "trace.json");
  gl::save(scratch.path() / "x.h5", gl::arange(9) * 2,
           {.dataset = "a/b", .chunks = {2}, .compression = 1});
  gl::trace();
  EXPECT_EQ(gl::costs().bytes_in_and_out, 9 * 8);
  const gl::Array part = gl::load(scratch.path() / "x.h5", {.index = {gl::Slice{.step = -4}}});
  EXPECT_THAT(part.to_vector<std::int64_t>(), ElementsAre(16, 8, 0));
  std::ifstream trace(scratch.path() / "trace.json");
  EXPECT_THAT(std::string(std::istreambuf_iterator(trace), {}), HasSubstr("multiply_expression"));
}

}  // namespace
