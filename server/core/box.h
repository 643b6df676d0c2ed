// Boxes of points, the vocabulary of shards, halos and transfers.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "server/core/vocabulary.h"

namespace gridloomd {

Int product(const Dims& dims);
// Axis by axis.
Dims operator+(Dims a, const Dims& b);
Dims operator-(Dims a);
inline Dims operator-(const Dims& a, const Dims& b) { return a + -b; }

// As Python prints a shape: "(3,)", "(2, 3)".
std::string to_string(const Dims& dims);

// A negative one counts from the end. Refuses one that the shape lacks.
int checked_axis(Int axis, const Dims& shape);

// The points from `low` up to, but not including, `high`. A box has at least one axis.
struct Box {
  Dims low, high;

  static Box of(const Dims& shape) { return {Dims::filled(shape.size(), 0), shape}; }
  static Box none(int axes) { return of(Dims::filled(axes, 0)); }

  int axes() const { return low.size(); }
  Int extent(int axis) const { return std::max<Int>(high[axis] - low[axis], 0); }
  Dims shape() const;
  Int volume() const { return product(shape()); }
  bool empty() const;
  bool contains(const Box& other) const;
  Box scaled(const Dims& factors) const;
  // The tiles of this shape that it touches, counted from the origin.
  Box in_tiles(const Dims& tile) const;
  Box shifted(const Dims& by) const;

  auto operator<=>(const Box&) const = default;
};

Box intersection(const Box& a, const Box& b);

// The least box that contains both.
Box hull(const Box& a, const Box& b);

// Disjoint boxes that cover what is in `a` but not in `b`.
std::vector<Box> difference(const Box& a, const Box& b);

// Boxes that cover, in order, `count` elements of a C-ordered array from the flat position `first`.
std::vector<Box> boxes_of_run(const Dims& shape, Int first, Int count);

// Calls `visit` with each point, in C order.
template <class Visit>
void for_each_point(const Box& box, const Visit& visit) {
  if (box.empty()) return;
  for (Dims point = box.low;;) {
    visit(point);
    int axis = box.axes() - 1;
    for (; axis >= 0 && ++point[axis] == box.high[axis]; --axis) point[axis] = box.low[axis];
    if (axis < 0) return;
  }
}

// Calls visit(shift) for each periodic image of an array of `shape` that `box` touches.
template <class Visit>
void for_each_image(const Box& box, const Dims& shape, const Visit& visit) {
  if (box.empty()) return;
  Box images = box;
  for (int axis = 0; axis < box.axes(); ++axis) {
    images.low[axis] = floor_div(box.low[axis], shape[axis]);
    images.high[axis] = ceil_div(box.high[axis], shape[axis]);
  }
  for_each_point(images, [&](Dims shift) {
    for (int axis = 0; axis < shift.size(); ++axis) shift[axis] *= shape[axis];
    visit(shift);
  });
}

// A box cut into pieces of at most `limit` points, which follow each other in C order.
class Chunks {
 public:
  Chunks(const Box& box, Int limit);

  Int size() const { return size_; }
  Box operator[](Int index) const;

 private:
  Box box_;
  int axis_;  // earlier axes go one by one, later ones whole
  Int rows_ = 1;
  Int size_ = 0;
};

inline constexpr Int max_array_bytes = Int{1} << 56;

// Refuses too many axes, negative extents and absurd sizes.
Dims checked_shape(std::span<const Int> extents, int element_size);

}  // namespace gridloomd
