#include <future>

#include "fixture.h"

namespace {

using Loops = OnTwoRanks;
using gl::Array;
using Int = std::int64_t;

void add(const Array& x, const gl::Argument& y) {
  gl::Kernel("void add(std::int64_t& x, std::int64_t y) { x += y; }", "add")(x, y);
}

constexpr int rows = 7, columns = 5;

std::vector<float> serial_heat(std::vector<float> u, int steps, float k) {
  for (int step = 0; step < steps; ++step) {
    const auto at = [old = u](int i, int j) {
      return i < 0 || i >= rows || j < 0 || j >= columns ? 0 : old[i * columns + j];
    };
    for (int n = 0; n < rows * columns; ++n) {
      const int i = n / columns, j = n % columns;
      // Stored, so that no compiler contracts it with the addition.
      const volatile float change =
          k * (at(i - 1, j) + at(i + 1, j) + at(i, j - 1) + at(i, j + 1) - 4 * at(i, j));
      u[n] = at(i, j) + change;
    }
  }
  return u;
}

TEST_F(Loops, GiveTheBitsOfASerialHeatSimulation) {
  const auto heat = gl::Kernel::from_file(GRIDLOOM_EXAMPLES "/heat/heat.cc", "heat");
  const auto plate = counting<float>(rows * columns);
  const Array u = gl::asarray(plate, {rows, columns});
  gl::repeat(20, [&](const Array& u) { heat(u, u, 0.2); }, u);
  EXPECT_EQ(u.to_vector<float>(), serial_heat(plate, 20, 0.2F));
}

TEST_F(Loops, ReturnTheNewStateAndLeaveTheCallersArraysAlone) {
  const Array zero = gl::zeros<Int>({2}), one = gl::asarray(std::array<Int, 2>{1, 2});
  const auto fibonacci = [](const Array& a, const Array& b) {
    const Array next = gl::copy(a);
    add(next, b);
    return std::tuple(b, next);
  };
  const auto [a, b] = gl::repeat(10, fibonacci, zero, one);
  EXPECT_THAT(a.to_vector<Int>(), ElementsAre(55, 110));
  EXPECT_THAT(b.to_vector<Int>(), ElementsAre(89, 178));
  EXPECT_THAT(zero.to_vector<Int>(), ElementsAre(0, 0));
  EXPECT_THAT(one.to_vector<Int>(), ElementsAre(1, 2));
}

TEST_F(Loops, NestNumberTheirStepsAndTestTheirConditionFirst) {
  const Array total = gl::zeros<Int>({});
  gl::repeat(3, [&] {
    add(total, gl::step());
    gl::repeat(5, [&] { add(total, gl::step()); });
  });
  EXPECT_EQ(total.item<Int>(), (0 + 1 + 2) + 3 * (0 + 1 + 2 + 3 + 4));

  const auto add_ten = [](const Array& x) { add(x, 10); };
  const auto past_sixty = [](const Array& x) {
    Array done = gl::zeros<bool>({});
    gl::Kernel("void past(std::int64_t x, bool& done) { done = x > 60; }", "past")(x, done);
    return done;
  };
  EXPECT_EQ(gl::repeat(1000, add_ten, total, past_sixty).item<Int>(), 63);
  EXPECT_EQ(gl::repeat(1000, add_ten, total, past_sixty).item<Int>(), 63);
  EXPECT_THROW(gl::step(), gl::InvalidRequest);
}

TEST_F(Loops, ShareAPassAmongAsManyStepsAsTheyAreTunedTo) {
  const auto passes = [] {
    gl::sync();
    return gl::status().ranks[0].devices[0].passes;
  };
  const Array x = gl::zeros<Int>({});
  gl::tune({.depth = 5});
  const Int before = passes();
  gl::repeat(20, [](const Array& x) { add(x, 1); }, x);
  EXPECT_EQ(passes() - before, 4);
  EXPECT_EQ(x.item<Int>(), 20);
  gl::tune();
}

TEST_F(Loops, KeepAnArrayWhoseLastHandleEndsInTheBody) {
  const Array total = gl::zeros<Int>({3});
  std::optional addend = gl::asarray(counting<Int>(3));
  gl::repeat(4, [&] {
    add(total, *addend);
    addend.reset();
  });
  EXPECT_THAT(total.to_vector<Int>(), ElementsAre(0, 4, 8));
}

TEST_F(Loops, ThatFailWhileTheyAreRecordedDoNotRun) {
  const Array x = gl::zeros<Int>({2});
  std::optional<Array> escaped;
  const auto reads = [&] {
    escaped = gl::copy(x);
    add(x, 1);
    x.to_vector<Int>();
  };
  EXPECT_THROW(gl::repeat(3, reads), gl::InvalidRequest);
  const auto changes_shape = [](const Array& state) {
    add(state, 1);
    return gl::zeros<Int>({3});
  };
  EXPECT_THROW(gl::repeat(3, changes_shape, x), gl::ShapeError);

  add(x, 1);
  EXPECT_THROW(add(*escaped, 1), gl::InvalidRequest);
  EXPECT_THAT(x.to_vector<Int>(), ElementsAre(1, 1));
}

TEST_F(Loops, StopAtAReportedStepWhenAnotherThreadCancels) {
  const Array steps = gl::zeros<Int>({4});
  gl::repeat(Int{1} << 60, [&] { add(steps, 1); });
  auto waiter = std::async(std::launch::async, [] { gl::sync(); });
  ASSERT_EQ(waiter.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
  gl::cancel();
  try {
    waiter.get();
    FAIL() << "the loop was not cancelled";
  } catch (const gl::Cancelled& cancelled) {
    ASSERT_TRUE(cancelled.step);
    add(steps, 1);
    EXPECT_THAT(steps.to_vector<Int>(), testing::Each(*cancelled.step + 1));
  }
}

}  // namespace
