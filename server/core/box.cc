#include "server/core/box.h"

#include <fmt/ranges.h>

#include "server/core/error.h"

namespace gridloomd {

Int product(const Dims& dims) {
  Int result = 1;
  for (const Int extent : dims) result *= extent;
  return result;
}

Dims operator+(Dims a, const Dims& b) {
  for (int axis = 0; axis < a.size(); ++axis) a[axis] += b[axis];
  return a;
}

Dims operator-(Dims a) {
  for (Int& value : a) value = -value;
  return a;
}

std::string to_string(const Dims& dims) {
  return fmt::format("({}{})", fmt::join(dims, ", "), dims.size() == 1 ? "," : "");
}

int checked_axis(Int axis, const Dims& shape) {
  if (axis < -shape.size() || axis >= shape.size())
    refuse(ErrorKind::shape, "an array of shape {} has no axis {}", to_string(shape), axis);
  return static_cast<int>(axis < 0 ? axis + shape.size() : axis);
}

Dims Box::shape() const {
  Dims shape = low;
  for (int axis = 0; axis < axes(); ++axis) shape[axis] = extent(axis);
  return shape;
}

bool Box::empty() const {
  for (int axis = 0; axis < axes(); ++axis) {
    if (high[axis] <= low[axis]) return true;
  }
  return false;
}

bool Box::contains(const Box& other) const {
  return other.empty() || intersection(*this, other) == other;
}

Box Box::shifted(const Dims& by) const { return {low + by, high + by}; }

Box intersection(const Box& a, const Box& b) {
  Box result = a;
  for (int axis = 0; axis < a.axes(); ++axis) {
    result.low[axis] = std::max(a.low[axis], b.low[axis]);
    result.high[axis] = std::min(a.high[axis], b.high[axis]);
  }
  return result;
}

Box hull(const Box& a, const Box& b) {
  if (a.empty()) return b;
  if (b.empty()) return a;
  Box result = a;
  for (int axis = 0; axis < a.axes(); ++axis) {
    result.low[axis] = std::min(a.low[axis], b.low[axis]);
    result.high[axis] = std::max(a.high[axis], b.high[axis]);
  }
  return result;
}

std::vector<Box> difference(const Box& a, const Box& b) {
  if (a.empty()) return {};
  const Box common = intersection(a, b);
  if (common.empty()) return {a};
  std::vector<Box> parts;
  Box rest = a;
  for (int axis = 0; axis < a.axes(); ++axis) {
    Box below = rest, above = rest;
    below.high[axis] = rest.low[axis] = common.low[axis];
    above.low[axis] = rest.high[axis] = common.high[axis];
    if (!below.empty()) parts.push_back(below);
    if (!above.empty()) parts.push_back(above);
  }
  return parts;
}

std::vector<Box> boxes_of_run(const Dims& shape, Int first, Int count) {
  std::vector<Box> boxes;
  while (count > 0) {
    // The largest box that starts at `first`: whole trailing axes, then a part of one more.
    Box box = Box::of(shape);
    Int block = 1, position = first;
    int axis = shape.size() - 1;
    for (; axis > 0 && position % shape[axis] == 0 && block * shape[axis] <= count; --axis) {
      block *= shape[axis];
      position /= shape[axis];
    }
    const Int rows = std::min(count / block, shape[axis] - position % shape[axis]);
    for (int outer = axis; outer >= 0; --outer) {
      box.low[outer] = position % shape[outer];
      box.high[outer] = box.low[outer] + (outer == axis ? rows : 1);
      position /= shape[outer];
    }
    boxes.push_back(box);
    first += rows * block;
    count -= rows * block;
  }
  return boxes;
}

Box Box::scaled(const Dims& factors) const {
  Box result = *this;
  for (int axis = 0; axis < axes(); ++axis) {
    result.low[axis] *= factors[axis];
    result.high[axis] *= factors[axis];
  }
  return result;
}

Box Box::in_tiles(const Dims& tile) const {
  Box result = *this;
  for (int axis = 0; axis < axes(); ++axis) {
    result.low[axis] = floor_div(low[axis], tile[axis]);
    result.high[axis] = ceil_div(high[axis], tile[axis]);
  }
  return result;
}

Chunks::Chunks(const Box& box, Int limit) : box_(box), axis_(box.axes() - 1) {
  if (box.empty()) return;
  Int block = 1;
  for (; axis_ > 0 && box.extent(axis_) <= limit / block; --axis_) block *= box.extent(axis_);
  size_ = ceil_div(box.extent(axis_), std::max<Int>(limit / block, 1));
  rows_ = ceil_div(box.extent(axis_), size_);
  size_ = ceil_div(box.extent(axis_), rows_);
  for (int axis = 0; axis < axis_; ++axis) size_ *= box.extent(axis);
}

Box Chunks::operator[](Int index) const {
  Box chunk = box_;
  for (int axis = axis_; axis >= 0; --axis) {
    const Int rows = axis == axis_ ? rows_ : 1;
    const Int parts = ceil_div(box_.extent(axis), rows);
    chunk.low[axis] += index % parts * rows;
    chunk.high[axis] = std::min(chunk.low[axis] + rows, box_.high[axis]);
    index /= parts;
  }
  return chunk;
}

Dims checked_shape(std::span<const Int> extents, int element_size) {
  if (extents.size() > abi::max_axes) {
    refuse(ErrorKind::shape, "a shape has {} axes; the limit is {}", extents.size(), abi::max_axes);
  }
  Dims shape;
  for (const Int extent : extents) shape.push_back(extent);
  Int room = max_array_bytes / element_size;
  for (const Int extent : shape) {
    if (extent < 0)
      refuse(ErrorKind::shape, "the shape {} has a negative extent", to_string(shape));
    room /= std::max<Int>(extent, 1);
  }
  if (room == 0) {
    refuse(ErrorKind::out_of_memory, "the shape {} is beyond the limit of 2^56 bytes",
           to_string(shape));
  }
  return shape;
}

}  // namespace gridloomd
