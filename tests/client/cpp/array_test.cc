#include <thread>

#include "fixture.h"

namespace {

using Arrays = OnTwoRanks;
using gl::Slice;

template <class T>
void expect_round_trip(const char* dtype, const std::array<T, 3>& values) {
  const gl::Array x = gl::asarray(values);
  EXPECT_EQ(x.dtype(), dtype);
  EXPECT_THAT(x.to_vector<T>(), testing::ElementsAreArray(values));
}

TEST_F(Arrays, ComeBackAsTheyWereSentWhateverTheirTypeAndSize) {
  expect_round_trip<bool>("bool", {true, false, true});
  expect_round_trip<std::int8_t>("int8", {-128, 0, 127});
  expect_round_trip<std::uint64_t>("uint64", {0, 1, ~0ULL});
  expect_round_trip<float>("float32", {-0.5F, 1e-40F, 3e38F});
  expect_round_trip<std::complex<double>>("complex128", {{{1, -2}, {0, 3}, {4, 0}}});
  EXPECT_THAT(gl::asarray(std::vector<int>(), {0, 3}).to_vector<int>(), testing::IsEmpty());
  EXPECT_EQ(gl::asarray(std::array{2.5}, {}).item<double>(), 2.5);

  const auto large = counting<std::int64_t>((4 << 20) + 3);
  std::vector<std::int64_t> back(large.size());
  gl::asarray(large).read_into(std::span(back));
  EXPECT_TRUE(back == large);

  // Twelve bytes do not divide a chunk of the upload.
  using Point = std::array<float, 3>;
  std::vector<Point> points(200'000);
  for (std::size_t i = 0; i < points.size(); ++i) points[i] = {static_cast<float>(i), 1, 2};
  EXPECT_TRUE(gl::asarray(points).to_vector<Point>() == points);
}

TEST_F(Arrays, ShareElementsWithTheirViewsButNotWithTheirCopies) {
  const gl::Array x = gl::asarray(counting<int>(6), {2, 3});
  const gl::Array before = gl::copy(x);
  EXPECT_THAT(x.transpose().to_vector<int>(), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT((x[-1, Slice{.step = -2}]).to_vector<int>(), ElementsAre(5, 3));
  EXPECT_THAT((x[gl::newaxis, gl::ellipsis, 1]).shape(), ElementsAre(1, 2));

  gl::fill(x[gl::all, 1], 9);
  gl::fill(x[gl::all, Slice{2}], x[gl::all, Slice{0, 1}]);
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(0, 9, 0, 3, 9, 3));
  EXPECT_EQ(before.to_vector<int>(), counting<int>(6));
  EXPECT_THAT(gl::asarray(counting<int>(4))[Slice{2}].to_vector<int>(), ElementsAre(2, 3));
  EXPECT_THROW(x[2], gl::IndexError);
}

TEST_F(Arrays, ReduceToOneValue) {
  const gl::Array x = gl::asarray(counting<int>(10));
  EXPECT_EQ(gl::sum(x).item<std::int64_t>(), 45);
  EXPECT_EQ(gl::min(x[Slice{3}]).item<int>(), 3);
  EXPECT_EQ(gl::max(x).item<std::int64_t>(), 9);
  EXPECT_EQ(gl::sum(x[Slice{10, 10}]).item<std::int64_t>(), 0);
  EXPECT_THROW(gl::min(x[Slice{10, 10}]), gl::InvalidRequest);
}

TEST_F(Arrays, AreNeverReadAsAnotherTypeOrSize) {
  const gl::Array x = gl::zeros<double>({3});
  EXPECT_THAT([&] { x.to_vector<std::int64_t>(); },
              ThrowsMessage<gl::TypeError>(AllOf(HasSubstr("float64"), HasSubstr("int64"))));
  EXPECT_THROW(x[0].item<float>(), gl::TypeError);
  EXPECT_THROW(x.item<double>(), gl::ShapeError);
  EXPECT_THROW(x.read_into(std::array<double, 2>()), gl::ShapeError);
  EXPECT_THROW(gl::asarray(counting<int>(5), {2, 3}), gl::ShapeError);
  EXPECT_THROW(gl::zeros({1LL << 45}), gl::OutOfMemory);
  EXPECT_THAT(x.to_vector<double>(), ElementsAre(0, 0, 0));
}

TEST_F(Arrays, AreSavedAndLoadedRelativeToTheClientsFolder) {
  const auto started_in = std::filesystem::current_path();
  std::filesystem::current_path(scratch.path());
  gl::save("x.npy", gl::asarray(counting<float>(6), {2, 3}).transpose());
  const gl::Array loaded = gl::load("x.npy");
  std::filesystem::current_path(started_in);

  EXPECT_TRUE(std::filesystem::exists(scratch.path() / "x.npy"));
  EXPECT_THAT(loaded.shape(), ElementsAre(3, 2));
  EXPECT_THAT(loaded.to_vector<float>(), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT([&] { gl::load(scratch.path() / "absent.npy"); },
              ThrowsMessage<gl::FileError>(HasSubstr("absent.npy")));
}

TEST_F(Arrays, GiveTheirMemoryBackWithTheLastHandle) {
  const auto used = [] {
    gl::sync();
    return gl::status().ranks[0].memory_used;
  };
  constexpr std::int64_t bytes = 64 << 20;
  std::optional view = gl::zeros<char>({bytes})[Slice{0, 1}];
  EXPECT_GE(used(), bytes / 2);
  view.reset();
  EXPECT_LT(used(), bytes / 2);
}

TEST_F(Arrays, CanBeUsedFromSeveralThreads) {
  std::vector<std::jthread> threads(4);
  for (int t = 0; t < std::ssize(threads); ++t) {
    threads[t] = std::jthread([t] {
      for (int i = 0; i < 25; ++i) {
        const gl::Array x = gl::asarray(std::vector<std::int64_t>(100, t + i));
        EXPECT_EQ(gl::sum(x).item<std::int64_t>(), 100 * (t + i));
      }
    });
  }
}

}  // namespace
