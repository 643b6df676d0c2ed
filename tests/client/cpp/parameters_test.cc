// The arguments of Row, Whole, Scatter, Random and Group parameters.
#include "fixture.h"

namespace {

using Parameters = OnThreeRanks;
using Ints = std::vector<int>;
using gl::Slice;

TEST_F(Parameters, TakeBoxesAsFootprints) {
  const gl::Kernel mix(R"(
    void mix(Index<2> i, Whole<int, 2> near, Whole<int, 2> row, Whole<int, 2> part, Out<int> y) {
      y = near(2 * i[0] + 1, i[1] / 2) + row(7, i[1]) * part(3, 1);
    })",
                       "mix");
  const Ints values = scrambled(8 * 6, 0, 99);
  const gl::Array a = gl::asarray(values, {8, 6}), y = gl::zeros<int>({4, 6});
  mix(gl::footprint(a, gl::follow(0, {.low = 1, .high = 1, .scale = 2}),
                    gl::follow(1, {.divisor = 2})),
      gl::footprint(a, -1), gl::footprint(a, Slice{2, -4}, Slice{1}), y);
  Ints expected;
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 6; ++j) {
      expected.push_back(values[(2 * i + 1) * 6 + j / 2] + values[7 * 6 + j] * values[3 * 6 + 1]);
    }
  }
  EXPECT_EQ(y.to_vector<int>(), expected);
}

TEST_F(Parameters, TakeAnIndexArrayAsAFootprint) {
  const gl::Kernel gather(R"(
    void gather(Whole<int, 1> a, Row<const int> at, Scatter<int, 1> totals) {
      for (const int i : at) totals(i % 4).add(a(i));
    })",
                          "gather");
  const Ints values = scrambled(50, -9, 9), places = scrambled(30 * 2, 0, 49);
  const gl::Array at = gl::asarray(places, {30, 2}), totals = gl::zeros<int>({4});
  gather(gl::footprint(gl::asarray(values), {.index = at}), at, totals);
  Ints expected(4);
  for (const int i : places) expected[i % 4] += values[i];
  EXPECT_EQ(totals.to_vector<int>(), expected);
}

TEST_F(Parameters, RefuseABadFootprintEvenAfterASimilarOneWasAccepted) {
  const gl::Kernel pick("void pick(Whole<int, 1> a, Out<int> y) { y = a(4); }", "pick");
  const gl::Array a = gl::asarray(counting<int>(9)), y = gl::zeros<int>({9});
  pick(gl::footprint(a, gl::follow(0, {.low = -9, .high = 9})), y);
  EXPECT_THROW(pick(gl::footprint(a, gl::follow(1)), y), gl::ShapeError);
  EXPECT_THROW(pick(gl::footprint(a, gl::follow(0, {.scale = 0})), y), gl::InvalidRequest);
  pick(gl::footprint(a, 4), y);
  EXPECT_THROW(pick(gl::footprint(a, 4, 4), y), gl::ShapeError);
  EXPECT_THROW(pick(gl::footprint(a, Slice{.step = 2}), y), gl::TypeError);
  pick(gl::footprint(a, {.index = y}), y);
  EXPECT_THROW(pick(gl::footprint(a, {.index = gl::zeros({9})}), y), gl::TypeError);
  EXPECT_EQ(y.to_vector<int>(), Ints(9, 4));

  for (const gl::Footprint& short_of_it :
       {gl::footprint(a, Slice{0, 4}), gl::footprint(a, 99), gl::footprint(a, -99)}) {
    pick(short_of_it, y);
    EXPECT_THAT([] { gl::sync(); }, ThrowsMessage<gl::KernelError>(HasSubstr("footprint")));
  }
}

TEST_F(Parameters, TakeABlockShapeAndASizeForAGroup) {
  const gl::Kernel corner(R"(
    void corner(Group<2> group, Shared<int> first, int& x) {
      group.for_each([&](Index<2>) { if (group.local() == 0) first[0] = x; });
      group.for_each([&](Index<2>) { x = first[0]; });
    })",
                          "corner");
  const gl::Array x = gl::asarray(counting<int>(7 * 10), {7, 10});
  corner(gl::record(2, 4), 1, x);
  Ints expected = counting<int>(7 * 10);
  for (int& i : expected) i = i / 10 / 2 * 2 * 10 + i % 10 / 4 * 4;
  EXPECT_EQ(x.to_vector<int>(), expected);

  // These numbers fit the same types, but the second block is too large.
  corner(gl::record(32, 32), 1, x);
  EXPECT_THROW(corner(gl::record(32, 33), 1, x), gl::ShapeError);
}

TEST_F(Parameters, TakeASeed) {
  const gl::Kernel draw("void f(Random rng, Out<uint32_t> y) { y = rng.uniform<uint32_t>(); }",
                        "f");
  const auto drawn = [&](std::uint64_t seed) {
    const gl::Array y = gl::zeros<std::uint32_t>({20});
    draw(seed, y);
    return y.to_vector<std::uint32_t>();
  };
  EXPECT_EQ(drawn(0)[0], 0x6627E8D5);  // Philox's published value for a key and a counter of 0
  const auto split = drawn(~0ULL);
  EXPECT_NE(split, drawn(0));
  const gl::Connection alone = gl::local(1, "cpu");
  EXPECT_EQ(drawn(~0ULL), split);
}

}  // namespace
