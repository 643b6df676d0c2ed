#include "fixture.h"

namespace {

using Kernels = OnTwoRanks;
using gl::Slice;

std::string this_file_at(int line) { return "kernel_test.cc:" + std::to_string(line); }

TEST_F(Kernels, TakePaddedArraysRecordsAndRanges) {
  const gl::Kernel left("void left(Near<int, 1> x, int& y) { y = x(-1); }", "left");
  const gl::Array x = gl::asarray(counting<int>(4)), y = gl::zeros<int>({4});
  left(gl::padded(x, "wrap"), y);
  EXPECT_THAT(y.to_vector<int>(), ElementsAre(3, 0, 1, 2));
  left(gl::padded(x, "constant", 7), y);
  EXPECT_THAT(y.to_vector<int>(), ElementsAre(7, 0, 1, 2));
  left.over({Slice{2}})(y, y);
  EXPECT_THAT(y.to_vector<int>(), ElementsAre(7, 0, 0, 1));
  EXPECT_THAT([&] { left(gl::padded(x, "warp"), y); },
              ThrowsMessage<gl::InvalidRequest>(HasSubstr("warp")));

  const gl::Kernel line(R"(
    struct Line { double slope; int offset; };
    void line(Index<1> i, Line l, Sum<double> total) { total.add(l.slope * i[0] + l.offset); })",
                        "line", {.fast_math = true});
  const gl::Array total = gl::zeros({});
  line.over({5})(gl::record(0.5, 2), total);
  EXPECT_EQ(total.item<double>(), 0.5 * 10 + 2 * 5);
}

TEST_F(Kernels, NameTheCallersFileAndLineInCompileErrors) {
  const int line = __LINE__;
  const std::string source = R"(
    void broken(float& y) {
      y = undeclared;
    })";
  const gl::Array y = gl::zeros<float>({2});
  EXPECT_THAT([&] { gl::Kernel(source, "broken")(y); },
              ThrowsMessage<gl::CompileError>(HasSubstr(this_file_at(line + 3))));
  EXPECT_THAT([&] { gl::Kernel::from_file(scratch.write("mine.cc", source), "broken")(y); },
              ThrowsMessage<gl::CompileError>(HasSubstr("mine.cc:3")));
  EXPECT_THAT([] { gl::Kernel("\n// 20 \xB0", "f"); },
              ThrowsMessage<gl::InvalidRequest>(AllOf(HasSubstr("UTF-8"), HasSubstr("line 2"))));
}

TEST_F(Kernels, AreRefusedOnTheirOwnLineEvenAfterASimilarLaunchWasAccepted) {
  const gl::Kernel set("void set(std::int8_t v, int& a, int& b) { a = v; b = -v; }", "set");
  const gl::Array x = gl::zeros<int>({6}), y = gl::zeros<int>({6});
  set(127, x, y);
  EXPECT_THROW(set(128, x, y), gl::InvalidRequest);
  EXPECT_THROW(set(1.5, x, y), gl::InvalidRequest);
  EXPECT_THROW(set(127, x, x), gl::InvalidRequest);
  EXPECT_THROW(set(127, x, gl::zeros<float>({6})), gl::TypeError);
  EXPECT_THROW(set(127, x, gl::zeros<int>({5})), gl::ShapeError);
  EXPECT_THROW(set(127, x), gl::InvalidRequest);

  set(5, x[Slice{0, 3}], x[Slice{3, 6}]);
  EXPECT_THROW(set(5, x[Slice{0, 3}], x[Slice{2, 5}]), gl::InvalidRequest);
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(5, 5, 5, -5, -5, -5));
  EXPECT_NO_THROW(gl::sync());
}

TEST_F(Kernels, RunInOrderWhenManyAreQueued) {
  const gl::Kernel mix("void mix(unsigned& h, unsigned k) { h = 31 * h + k; }", "mix");
  const gl::Array hash = gl::zeros<unsigned>({2});
  unsigned expected = 0;
  for (unsigned k = 0; k < 2000; ++k) {
    mix(hash, k);
    expected = 31 * expected + k;
  }
  EXPECT_THAT(hash.to_vector<unsigned>(), ElementsAre(expected, expected));
}

TEST_F(Kernels, ThatFaultSpoilOnlyWhatTheyWrote) {
  const gl::Kernel far("void far(Near<int, 1> x, int d, int& y) { y = x(d); }", "far");
  const gl::Array x = gl::asarray(counting<int>(4)), y = gl::zeros<int>({4});
  const int line = __LINE__;
  far(x, 2, y);
  EXPECT_THAT([] { gl::sync(); },
              ThrowsMessage<gl::KernelError>(HasSubstr(this_file_at(line + 1))));
  EXPECT_THROW(y.to_vector<int>(), gl::KernelError);
  EXPECT_EQ(x.to_vector<int>(), counting<int>(4));

  far(x, 3, gl::zeros<int>({4}));
  EXPECT_THROW(connection.close(), gl::KernelError);
}

}  // namespace
