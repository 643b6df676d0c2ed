#include <gtest/gtest.h>

#include <random>
#include <set>

#include "server/program/array.h"

namespace gridloomd {
namespace {

std::vector<Dims> points_of(const Box& box) {
  std::vector<Dims> points;
  for_each_point(box, [&](const Dims& point) { points.push_back(point); });
  return points;
}

std::vector<Dims> points_of(const std::vector<Box>& boxes) {
  std::vector<Dims> points;
  for (const Box& box : boxes) for_each_point(box, [&](const Dims& p) { points.push_back(p); });
  return points;
}

Dims element_of(const View& view, const Dims& point) {
  Dims element = view.origin;
  for (int axis = 0; axis < point.size(); ++axis) {
    element[view.axes[axis].source] += point[axis] * view.axes[axis].step;
  }
  return element;
}

View random_view(std::mt19937& random) {
  const auto slice = [&] {
    const Int step = std::array{1, 2, 3, 4, -1, -2}[random() % 6];
    return Slice{Int(random() % 12), std::nullopt, step};
  };
  const View view = indexed(View::whole({}, {12, 12}), std::vector<Subscript>{slice(), slice()});
  return random() % 2 == 0 ? view : view.reversed_axes();
}

TEST(Box, ChunksCoverItInOrderWithinTheirLimit) {
  const Box box{{1, 2, 3}, {4, 7, 10}};
  for (const Int limit : {1, 5, 7, 20, 35, 36, 1000}) {
    const Chunks chunks(box, limit);
    std::vector<Box> pieces;
    for (Int i = 0; i < chunks.size(); ++i) {
      EXPECT_LE(pieces.emplace_back(chunks[i]).volume(), limit);
    }
    EXPECT_EQ(points_of(pieces), points_of(box));
  }
}

TEST(Box, AnyRunOfElementsIsAFewBoxes) {
  const Dims shape{3, 4, 5};
  const std::vector<Dims> all = points_of(Box::of(shape));
  for (Int first = 0; first < 60; ++first) {
    for (Int count = 0; first + count <= 60; count += 7) {
      const std::vector<Box> boxes = boxes_of_run(shape, first, count);
      EXPECT_LE(boxes.size(), 5);
      EXPECT_EQ(points_of(boxes), std::vector(all.begin() + first, all.begin() + first + count));
    }
  }
}

TEST(View, PreimageAndOverlapAgreeWithCountingElements) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const View a = random_view(random), b = random_view(random);
    const Box box{{Int(random() % 6), Int(random() % 6)}, {Int(random() % 13), 9}};
    std::set<Dims> elements;
    std::vector<Dims> within;
    for (const Dims& point : points_of(a.box())) {
      const Dims at = *elements.insert(element_of(a, point)).first;
      if (box.contains({at, {at[0] + 1, at[1] + 1}})) within.push_back(point);
    }
    EXPECT_EQ(points_of(a.preimage(box)), within);
    bool shared = false;
    for (const Dims& point : points_of(b.box())) shared |= elements.contains(element_of(b, point));
    EXPECT_EQ(overlap(a, a.box(), b, b.box()), shared);
  }
}

}  // namespace
}  // namespace gridloomd
